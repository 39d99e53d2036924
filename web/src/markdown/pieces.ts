// Splits growing Markdown into pieces that parse alone, so that an append re-parses only the last.

import { beginning } from "../protocol/utf8";

/** A piece ends at the first gap between blocks after this many characters. */
const MIN_PIECE = 1 << 10;
/** A block that runs on past this is broken at a line or a word. */
export const MAX_PIECE = 16 << 10;

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
/** A line that could still belong to the list or the quotation above the gap. */
const CONTINUES = /^(\s|[-+*>]|\d|$)/;

interface Cut {
  at: number;
  /** The line that opened the code block which the cut falls in. */
  fence: string;
}

function findCut(text: string, opened: string): Cut | undefined {
  const window = beginning(text, MAX_PIECE);
  let [fence, at, afterGap] = [opened, 0, false];
  for (const line of window.split("\n").slice(0, -1)) {
    if (!fence && afterGap && at >= MIN_PIECE && !CONTINUES.test(line)) return { at, fence };
    const [, marks, rest] = FENCE.exec(line) ?? [];
    const opening = FENCE.exec(fence)?.[1];
    if (marks && !opening) fence = marks + (rest ?? "").slice(0, 40);
    else if (marks && opening && marks.startsWith(opening) && !rest?.trim()) fence = "";
    afterGap = !line.trim();
    at += line.length + 1;
  }
  if (window.length === text.length) return undefined;
  return { at: at || window.lastIndexOf(" ") + 1 || window.length, fence };
}

export class Pieces {
  private readonly settled: string[] = [];
  private taken = 0;
  private fence = "";

  /** `text` must begin with the text that was given last. */
  of(text: string): string[] {
    for (let cut; (cut = findCut(text.slice(this.taken), this.fence));) {
      this.settled.push(this.reopened(text.slice(this.taken, this.taken + cut.at)));
      this.taken += cut.at;
      this.fence = cut.fence;
    }
    return [...this.settled, this.reopened(text.slice(this.taken))];
  }

  private reopened(piece: string): string {
    return this.fence ? `${this.fence}\n${piece}` : piece;
  }
}
