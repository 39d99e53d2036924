// Decides which page to fetch next, from what is loaded and what is on screen.

import type { Replica } from "./replica";

/** The number of records to keep loaded on each side of the screen. */
export const MARGIN = 20;
/** If the screen is this many records from the loaded range, start a new range rather than fill the gap. */
const MAX_GAP = 100;

export interface Span {
  from: number;
  to: number;
}

export function nextPage(replica: Replica, { from, to }: Span): { before?: number; after?: number } | undefined {
  const { first, last, end } = replica;
  if (to < first - MAX_GAP || from > last + MAX_GAP) return to >= end ? {} : { after: Math.max(from - 1, 0) };
  if (last < end && to + MARGIN > last) return { after: last };
  return first > 1 && from - MARGIN < first ? { before: first } : undefined;
}
