// Keeps a bounded window of events around a position in a stream or in the whole log.

import type { LoggedEvent } from "../../core/protocol/types";

/** The number of events fetched per read, and kept on each side of the position. */
export const PAGE = 100;
/** More events are read when fewer than this remain on either side. */
const MARGIN = 30;

export interface Place {
  at: number;
  first: number;
  last: number;
}

export interface Around {
  events: LoggedEvent[];
  /** The last event at or before the position, or else the first after it. */
  current?: LoggedEvent;
  /** Whether there may be events before or after the window. */
  earlier: boolean;
  later: boolean;
}

/** Reads the first `limit` events between two positions that match the filters. */
type Read = (from: number, to: number, limit: number) => Promise<LoggedEvent[]>;

export class EventWindow {
  /** Every matching event from `from` to `to`. */
  private events: LoggedEvent[] = [];
  private from = 1;
  private to = 0;

  constructor(private readonly placeOf: (event: LoggedEvent) => number) {}

  /** Moves the window to a position. Calls must not overlap. */
  async around({ at, first, last }: Place, read: Read): Promise<Around> {
    if (at < this.from - 1 || at > this.to + PAGE) {
      this.events = [];
      this.from = at + 1;
      this.to = at;
    }
    const behind = () => this.events.filter((event) => this.placeOf(event) <= at).length;

    while (this.to < last && this.events.length - behind() < MARGIN) {
      const batch = await read(this.to + 1, last, PAGE);
      const full = batch[PAGE - 1];
      this.events = [...this.events, ...batch];
      this.to = full ? this.placeOf(full) : last;
    }
    // The log can only be read forwards, so step back by a stride. The stride doubles across ranges that
    // filters or erasures have emptied.
    for (let stride = PAGE; this.from > first && behind() < MARGIN;) {
      const from = Math.max(first, this.from - stride);
      const batch = await read(from, this.from - 1, PAGE + 1);
      if (batch.length > PAGE) {
        stride = Math.ceil((this.from - from) / 4);
      } else {
        this.events = [...batch, ...this.events];
        this.from = from;
        stride *= 2;
      }
    }

    const count = behind();
    const current = this.events[Math.max(count - 1, 0)];
    const before = this.events[count - PAGE - 1];
    const after = this.events[count + PAGE];
    if (before) this.from = this.placeOf(before) + 1;
    if (after) this.to = this.placeOf(after) - 1;
    this.events = this.events.slice(Math.max(count - PAGE, 0), count + PAGE);
    return { events: this.events, current, earlier: this.from > first, later: this.to < last };
  }
}
