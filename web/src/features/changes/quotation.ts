// Picks lines of a diff, and quotes them.

import { SIGNS, type Line } from "./patch";

/** The indexes of the first and last lines that are picked. */
export type Picked = [first: number, last: number];

const MAX_QUOTED = 200;

/** A line outside the pick extends it, or begins another if that would be too long. One inside it ends it. */
export function withLine(picked: Picked | undefined, index: number): Picked | undefined {
  if (picked && index >= picked[0] && index <= picked[1]) return undefined;
  const [first, last] = [Math.min(index, ...(picked ?? [])), Math.max(index, ...(picked ?? []))];
  return last - first < MAX_QUOTED ? [first, last] : [index, index];
}

/** Lines as Markdown, under the path and the line numbers that they are from. */
export function quotation(path: string, lines: Line[]): string {
  const code = lines.filter(({ number }) => number !== undefined);
  const present = code.filter(({ kind }) => kind !== "removed");
  const numbers = (present.length ? present : code).map(({ number }) => number);
  const place = [...new Set([numbers[0], numbers.at(-1)])].join("-");
  const body = code.map(({ kind, text }) => SIGNS[kind] + text).join("\n");
  const fence = "`".repeat((body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${path}:${place}\n${fence}diff\n${body}\n${fence}\n`;
}
