// Shares with the user's other devices how far a conversation has been read.

import { createStore } from "zustand/vanilla";
import type { ConversationId, Summary } from "../protocol/types";
import { change, query } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";

/** Each report is an event in the host's log, so reading along with a turn is reported only this often. */
const REPORT_EVERY = 10_000;
/** After a shorter absence, a reply that has merely grown is not worth going back for. */
const SHORT_ABSENCE = 60_000;

interface ReadingState {
  /** The first record that was unread when the conversation came into view. */
  unread?: number;
  /** Counts the times that the host has set `unread`. Until then it is from the list, which may be out of date. */
  arrivals: number;
  /** Nothing counts as read until the host has said what was unread, since a report would change its answer. */
  present: boolean;
}

export class Reading {
  readonly state;
  private through = 0;
  /** What the last report was made for, so that it is not repeated. */
  private reported = "";
  private timer?: ReturnType<typeof setTimeout>;
  private left = -Infinity;

  constructor(
    private readonly connection: Connection,
    private readonly conversation: ConversationId,
    row?: Summary,
  ) {
    this.state = createStore<ReadingState>(() => ({ unread: row?.first_unread, arrivals: 0, present: false }));
  }

  /** Call this when the conversation comes into view, and the function that it returns when it leaves. */
  arrive(): () => void {
    const leaving = new AbortController();
    void this.findUnread(leaving.signal);
    return () => {
      leaving.abort();
      if (this.state.getState().present && this.through > 0) this.report();
      this.state.setState({ present: false });
      this.left = Date.now();
    };
  }

  /** The screen reaches down to record `order`, in a transcript that ends at `end`. */
  saw(order: number, end: number, row: Summary): void {
    if (!this.state.getState().present) return;
    this.through = Math.max(this.through, order);
    const occasion = `${this.through} at ${row.active}`;
    if (row.unread && this.through >= end && occasion !== this.reported) {
      this.reported = occasion;
      this.report();
    } else if (this.through >= (row.first_unread ?? Infinity)) {
      this.timer ??= setTimeout(() => this.report(), REPORT_EVERY);
    }
  }

  private async findUnread(signal: AbortSignal): Promise<void> {
    const wasBrief = Date.now() - this.left < SHORT_ABSENCE;
    const params = { conversation: this.conversation };
    const first = await query(this.connection, "chat.first_unread", params, signal).catch(() => null);
    if (signal.aborted) return;
    const unread = first === null || (wasBrief && first <= this.through) ? undefined : first;
    const { arrivals } = this.state.getState();
    // A return with nothing new leaves the marker and the position as they are.
    const isNews = unread !== undefined || arrivals === 0;
    this.state.setState(isNews ? { unread, arrivals: arrivals + 1, present: true } : { present: true });
  }

  private report(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { conversation, through } = this;
    // If this fails, the records stay unread until the next report.
    change(this.connection, "chat.see", { conversation, through }).catch(() => (this.reported = ""));
  }
}
