// Selects a range of lines in a diff, and formats it as a quotation.

import { SIGNS, type Line } from "./patch";

/** The indexes of the first and last selected lines. */
export type Picked = [first: number, last: number];

const MAX_QUOTED = 200;

/**
 * Updates the selection for a tapped line. A line inside it clears it. A line outside extends it, or starts a
 * new one if it would be too long.
 */
export function withLine(picked: Picked | undefined, index: number): Picked | undefined {
  if (picked && index >= picked[0] && index <= picked[1]) return undefined;
  const first = Math.min(index, ...(picked ?? []));
  const last = Math.max(index, ...(picked ?? []));
  return last - first < MAX_QUOTED ? [first, last] : [index, index];
}

/** The number of a line, or of the first and last lines. Removed lines count only if there are no others. */
export function placeOf(lines: Line[]): string {
  const code = lines.filter(({ number }) => number !== undefined);
  const present = code.filter(({ kind }) => kind !== "removed");
  const numbers = (present.length ? present : code).map(({ number }) => number);
  return [...new Set([numbers[0], numbers.at(-1)])].join("-");
}

/** Formats lines as a Markdown code block, headed by their path, their line numbers and any `note`. */
export function quotation(path: string, lines: Line[], note = ""): string {
  const code = lines.filter(({ number }) => number !== undefined);
  const body = code.map(({ kind, text }) => SIGNS[kind] + text).join("\n");
  const fence = "`".repeat((body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${path}:${placeOf(lines)}${note && ` (${note})`}\n${fence}diff\n${body}\n${fence}\n`;
}
