// Renders texts in a worker, one at a time. A worker that takes too long is ended, so no text can freeze the page.

import type { Job, Reply } from "./messages";

/** Timeout for loading the files that a job needs. It allows for a bad network. */
const LOAD_TIMEOUT = 60_000;
/** Timeout for the work itself. */
export const WORK_TIMEOUT = 10_000;
/** An idle worker is ended after this long, to free its memory. */
const IDLE_TIMEOUT = 60_000;
/** The total length of the texts and results that are kept, since a virtual list mounts its rows again and again. */
export const MAX_CACHED = 2 << 20;

interface Task<Options, Result> extends Job<Options> {
  done: (result: Result | null | undefined) => void;
}

const keyOf = ({ options, text }: Job<unknown>) => JSON.stringify(options) + text;

/** A result is `null` if the text cannot be rendered, and `undefined` if the worker's files could not be loaded. */
export class Renderer<Options, Result extends { length: number }> {
  private worker?: Worker;
  private timer?: ReturnType<typeof setTimeout>;
  private running?: Task<Options, Result>;
  private readonly waiting = new Set<Task<Options, Result>>();
  private readonly cache = new Map<string, Result | null>();
  private cachedLength = 0;

  constructor(private readonly start: () => Worker) {}

  cached(job: Job<Options>): Result | null | undefined {
    return this.cache.get(keyOf(job));
  }

  /** Returns a function that withdraws the job, unless it has already started. */
  render(job: Job<Options>, done: Task<Options, Result>["done"]): () => void {
    const task = { ...job, done };
    this.waiting.add(task);
    this.next();
    return () => void this.waiting.delete(task);
  }

  private next(): void {
    if (this.running) return;
    for (const task of this.waiting) {
      this.waiting.delete(task);
      const known = this.cached(task);
      if (known === undefined) return this.send(task);
      task.done(known);
    }
    this.after(IDLE_TIMEOUT, () => this.stop());
  }

  private send(task: Task<Options, Result>): void {
    this.running = task;
    if (!this.worker) {
      this.worker = this.start();
      this.worker.onmessage = ({ data }: MessageEvent<Reply<Result>>) => this.receive(data);
      this.worker.onerror = () => this.receive({ type: "unavailable" });
    }
    this.worker.postMessage({ options: task.options, text: task.text });
    this.after(LOAD_TIMEOUT, () => this.receive({ type: "unavailable" }));
  }

  private receive(reply: Reply<Result>): void {
    if (reply.type === "loaded") {
      const began = Date.now();
      return this.after(WORK_TIMEOUT, () => {
        // A very late timer means that the device slept, and the worker with it, so the text is not to blame.
        const slept = Date.now() - began > WORK_TIMEOUT * 1.2;
        this.stop();
        this.receive(slept ? { type: "unavailable" } : { type: "done", result: null });
      });
    }
    const task = this.running;
    this.running = undefined;
    // An import that has failed stays failed, so the next attempt needs a new worker.
    if (reply.type === "unavailable") this.stop();
    else if (task) this.remember(keyOf(task), reply.result);
    task?.done(reply.type === "done" ? reply.result : undefined);
    this.next();
  }

  private remember(key: string, result: Result | null): void {
    const length = key.length + (result?.length ?? 0);
    // One huge result must not push out all the others.
    if (length > MAX_CACHED / 4) return;
    this.cache.set(key, result);
    this.cachedLength += length;
    for (const [oldest, dropped] of this.cache) {
      if (this.cachedLength <= MAX_CACHED) break;
      this.cache.delete(oldest);
      this.cachedLength -= oldest.length + (dropped?.length ?? 0);
    }
  }

  private after(delay: number, act: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(act, delay);
  }

  private stop(): void {
    if (!this.worker) return;
    this.worker.onmessage = this.worker.onerror = null;
    this.worker.terminate();
    this.worker = undefined;
  }
}
