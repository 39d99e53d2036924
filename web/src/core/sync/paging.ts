// Decides which page to fetch next, from what is loaded and what is on screen.

import type { Replica } from "./replica";

/** The number of records to keep loaded on each side of the screen. */
export const MARGIN = 20;
/** If the screen is this many records from the loaded range, start a new range rather than fill the gap. */
const MAX_GAP = 100;
/** How much history is prefetched before the user scrolls to it, in records and in bytes. */
const PREFETCH_RECORDS = 1_000;
const PREFETCH_BYTES = 1 << 20;

export interface Span {
  from: number;
  to: number;
}

export function nextPage(replica: Replica, { from, to }: Span): { before?: number; after?: number } | undefined {
  const { first, last, end, entries } = replica;
  if (to < first - MAX_GAP || from > last + MAX_GAP) return to >= end ? {} : { after: Math.max(from - 1, 0) };
  if (last < end && to + MARGIN > last) return { after: last };
  const prefetch = last === end && entries.length < PREFETCH_RECORDS && replica.bytes < PREFETCH_BYTES;
  return first > 1 && (prefetch || from - MARGIN < first) ? { before: first } : undefined;
}
