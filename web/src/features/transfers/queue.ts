// The queue of this tab's transfers. It limits how many run at once, and tracks each one's state and actions.

import { createStore } from "zustand/vanilla";
import type { Connection } from "../../core/tunnel/connection";
import { isRefusal } from "../../core/tunnel/failure";
import { Meter, type Progress } from "./meter";

export const MAX_TRANSFERS = 500;
/** The limit applies per direction, so that long uploads do not block downloads. */
const MAX_ACTIVE = 2;
const PROGRESS_INTERVAL = 300;
/** How long a finished transfer stays in the list. A failed one stays until it is dismissed. */
const DONE_VISIBLE_FOR = 5_000;

export type Direction = "upload" | "download";

export interface Transfer extends Progress {
  id: number;
  connection?: Connection;
  direction: Direction;
  name: string;
  /** `asking` means waiting for the user to confirm overwriting a file. */
  state: "waiting" | "moving" | "asking" | "done" | "failed";
  error?: unknown;
  /** Cancels the transfer if it has not ended, and removes it from the list. */
  dismiss: () => void;
  /** Confirms the overwrite when `asking`, or retries when `failed`. */
  proceed?: () => void;
}

export interface Job {
  /** The connection to the host that the job depends on. */
  connection?: Connection;
  direction: Direction;
  name: string;
  /** Whether the job can be retried after this failure. By default it always can. */
  canRetry?: (error: unknown) => boolean;
  run: (attempt: { meter: Meter; signal: AbortSignal; overwrite: boolean }) => Promise<void>;
}

export class TransferQueue {
  readonly list = createStore<Transfer[]>(() => []);
  private readonly starters = new Map<number, () => void>();
  private lastId = 0;

  get full(): boolean {
    return this.list.getState().filter(({ state }) => state !== "done").length >= MAX_TRANSFERS;
  }

  /** Resolves once the job is done or is dismissed. */
  add(job: Job): Promise<void> {
    const id = ++this.lastId;
    const stop = new AbortController();
    return new Promise((ended) => {
      const dismiss = () => {
        stop.abort();
        this.starters.delete(id);
        this.publish(this.list.getState().filter((other) => other.id !== id));
        ended();
      };
      const enqueue = (overwrite: boolean) => {
        this.starters.set(id, () => void attempt(overwrite));
        this.update(id, { state: "waiting", error: undefined, proceed: undefined });
      };
      const attempt = async (overwrite: boolean) => {
        try {
          await this.metered(id, (meter) => job.run({ meter, signal: stop.signal, overwrite }));
          this.update(id, { state: "done" });
          setTimeout(dismiss, DONE_VISIBLE_FOR);
          ended();
        } catch (error) {
          if (isRefusal(error, "exists") && !overwrite) {
            return this.update(id, { state: "asking", proceed: () => enqueue(true) });
          }
          this.update(id, {
            state: "failed",
            error,
            proceed: job.canRetry?.(error) === false ? undefined : () => enqueue(overwrite),
          });
        }
      };
      const { connection, direction, name } = job;
      this.publish([...this.list.getState(), { id, connection, direction, name, state: "waiting", done: 0, dismiss }]);
      enqueue(false);
    });
  }

  /** Dismisses every transfer, or one host's. It goes in reverse order, so that no waiting one starts meanwhile. */
  dismissAll(only?: Connection): void {
    for (const { connection, dismiss } of this.list.getState().toReversed())
      if (!only || connection === only) dismiss();
  }

  private async metered(id: number, work: (meter: Meter) => Promise<void>): Promise<void> {
    const meter = new Meter();
    const read = () => this.update(id, meter.read(performance.now()));
    const reading = setInterval(read, PROGRESS_INTERVAL);
    this.update(id, { state: "moving" });
    try {
      await work(meter);
    } finally {
      clearInterval(reading);
      read();
    }
  }

  private update(id: number, part: Partial<Transfer>): void {
    this.publish(this.list.getState().map((it) => (it.id === id ? { ...it, ...part } : it)));
  }

  /**
   * Publishes the list and starts the next waiting transfer. Starting it publishes again, until no slot is
   * free.
   */
  private publish(list: Transfer[]): void {
    this.list.setState(list, true);
    const moving = list.filter(({ state }) => state === "moving");
    // Each host has its own slots, so that one that is offline delays no other.
    const hasRoom = ({ connection, direction }: Transfer) =>
      moving.filter((it) => it.connection === connection && it.direction === direction).length < MAX_ACTIVE;
    const next = list.find((it) => it.state === "waiting" && this.starters.has(it.id) && hasRoom(it));
    if (!next) return;
    const start = this.starters.get(next.id);
    this.starters.delete(next.id);
    start?.();
  }
}
