// Describes a changed line of a diff so that the host can find it in a snapshot.

import type { Line } from "../changes/patch";
import type { Picked } from "../changes/quotation";

/** How many lines on each side identify a line. */
const CONTEXT = 3;

/** Describes the last changed line among those picked, with its neighbours in its own version of the file. */
export function soughtLine(lines: Line[], [first, last]: Picked) {
  const offset = lines.slice(first, last + 1).findLastIndex(({ kind }) => kind === "added" || kind === "removed");
  const line = offset < 0 ? undefined : lines[first + offset];
  if (line?.number === undefined) return undefined;
  const { kind, number, text } = line;
  const neighbours = (step: number) => {
    const found = [];
    for (let index = first + offset + step; found.length < CONTEXT; index += step) {
      const next = lines[index];
      if (!next || next.kind === "hunk") break;
      if (next.kind === kind || next.kind === "same") found.push(next.text);
    }
    return found;
  };
  return { removed: kind === "removed", number, text, before: neighbours(-1).reverse(), after: neighbours(1) };
}
