// Decides which page to fetch next, from what is loaded and what is on screen.

import type { Replica } from "./replica";

/** Records to have ready on each side of the screen. */
export const MARGIN = 20;
/** A screen this far from the loaded run starts a new one, rather than wait for all that lies between. */
const FAR = 100;
/** How much of the past is fetched before anyone scrolls to it, in records and in bytes. */
const QUIET_RECORDS = 1_000;
const QUIET_WEIGHT = 1 << 20;

export interface Span {
  from: number;
  to: number;
}

export function nextPage(replica: Replica, { from, to }: Span): { before?: number; after?: number } | undefined {
  const { first, last, end, entries } = replica;
  if (to < first - FAR || from > last + FAR) return to >= end ? {} : { after: Math.max(from - 1, 0) };
  if (last < end && to + MARGIN > last) return { after: last };
  const quiet = last === end && entries.length < QUIET_RECORDS && replica.weight < QUIET_WEIGHT;
  return first > 1 && (quiet || from - MARGIN < first) ? { before: first } : undefined;
}
