// A call that carries messages and raw bytes in both directions, with back-pressure from each reader.

import { concatBytes } from "@noble/hashes/utils.js";
import type { DuplexMethod, Input, Output, Request } from "../protocol/methods";
import { encode } from "../protocol/utf8";
import { WINDOW } from "./channel";
import { ConnectionLost } from "./failure";
import type { Link, Pipe } from "./link";

/** Queued bytes are read in batches of up to this size, so the host can fill the rest of the window meanwhile. */
const MAX_BATCH = WINDOW / 4;

interface Arrival<T> {
  item: T | Uint8Array;
  /** The credit that the item holds until it has been read. */
  cost: number;
}

export class Duplex<M extends DuplexMethod> {
  /** Unread items. Each holds credit, so the window bounds this queue. */
  private readonly inbox: Arrival<Output<M>>[] = [];
  private readonly pipe: Pipe;
  private ending?: { failure?: Error };
  private wake?: () => void;

  constructor(
    link: Link,
    request: Request<M>,
    private readonly signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    this.pipe = link.openPipe(request, {
      arrived: (item, cost) => {
        this.inbox.push({ item, cost });
        this.wake?.();
      },
      end: (failure) => this.end(failure),
    });
    signal.addEventListener("abort", this.close);
  }

  get open(): boolean {
    return !this.ending;
  }

  /** Resolves once the bytes are sent, or the call has ended. Await it to get back-pressure. */
  write(bytes: Uint8Array): Promise<void> {
    return this.pipe.send("bytes", bytes);
  }

  send(message: Input<M>): Promise<void> {
    return this.pipe.send("message", encode(JSON.stringify(message)));
  }

  readonly close = (): void => {
    this.pipe.close();
    this.inbox.length = 0;
    this.end(new ConnectionLost("disconnected"));
  };

  /** Requesting the next item returns the previous item's credit. Leaving the loop closes the call. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Output<M> | Uint8Array> {
    try {
      while (this.inbox.length || !this.ending) {
        const next = this.take();
        if (next) {
          yield next.item;
          this.pipe.release(next.cost);
        } else {
          await new Promise<void>((resolve) => (this.wake = resolve));
        }
      }
      if (this.ending.failure) throw this.ending.failure;
    } finally {
      this.close();
    }
  }

  private take(): Arrival<Output<M>> | undefined {
    const pieces: Uint8Array[] = [];
    let cost = 0;
    for (const arrival of this.inbox) {
      if (!(arrival.item instanceof Uint8Array) || cost >= MAX_BATCH) break;
      pieces.push(arrival.item);
      cost += arrival.cost;
    }
    if (pieces.length < 2) return this.inbox.shift();
    this.inbox.splice(0, pieces.length);
    return { item: concatBytes(...pieces), cost };
  }

  private end(failure?: Error): void {
    this.signal.removeEventListener("abort", this.close);
    this.ending ??= { failure };
    this.wake?.();
  }
}
