// Calls over one open tunnel. It knows frames, and neither the socket nor the cipher under them.

import { MAX_REQUEST } from "../protocol/limits";
import type { Method, Output, Request } from "../protocol/methods";
import type * as wire from "../protocol/types";
import { decode, encode } from "../protocol/utf8";
import { Channel, MAX_PIECE } from "./channel";
import { Lost, Refusal } from "./failure";
import { creditOf, frame, type Frame } from "./frame";
import { Heartbeat } from "./heartbeat";

const MAX_CHANNELS = 256;
/** A piece up to this size goes ahead of larger ones. */
const SMALL = 2 << 10;
/** A WebSocket does not say when it has drained, so a waiting upload looks this often. */
const DRAIN_POLL = 10;

export interface FrameSink {
  send(frame: Frame): void;
  /** Bytes accepted and not yet on the network. */
  buffered(): number;
  close(): void;
}

export interface Listener<T> {
  value(value: T): void;
  /** Without a failure when the host has said all it had to. */
  end(failure?: Refusal | Lost): void;
}

export function farewell({ payload }: Frame): Lost {
  const { code, message } = JSON.parse(decode(payload)) as wire.Failure;
  return new Lost(code, message);
}

export class Link {
  private readonly calls = new Map<number, { channel: Channel; listener: Listener<unknown> }>();
  private readonly heartbeat = new Heartbeat(Date.now(), () => this.sink.send(frame("ping")));
  private lastOpened = 0;
  private reason?: Lost;
  private drain?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly sink: FrameSink,
    private readonly onClose: (reason: Lost) => void,
  ) {}

  /** Returns what closes the channel. The listener is never called before this returns. */
  open<M extends Method>(request: Request<M>, listener: Listener<Output<M>>): () => void {
    const bytes = encode(JSON.stringify(request));
    const failure = this.obstacle(bytes.length);
    if (failure) {
      const later = setTimeout(() => listener.end(failure));
      return () => clearTimeout(later);
    }
    const id = ++this.lastOpened;
    this.calls.set(id, { channel: new Channel(id, bytes), listener });
    this.sink.send(frame("open", id));
    this.heartbeat.expectReply(Date.now());
    this.pump();
    return () => {
      if (this.calls.delete(id)) this.sink.send(frame("close", id));
    };
  }

  /** Throws if the host has broken the protocol. */
  receive(received: Frame): void {
    this.heartbeat.heard();
    if (received.type === "bye") return this.close(farewell(received));
    if (received.type === "ping") return this.sink.send(frame("pong"));
    // Frames for a channel that this end has closed were sent before the host knew.
    const call = this.calls.get(received.channel);
    if (!call) return;
    if (received.type === "close") {
      this.end(received.channel);
    } else if (received.type === "credit") {
      call.channel.earn(creditOf(received));
      this.pump();
    } else if (received.type === "data" || received.type === "last") {
      const { credit, reply } = call.channel.take(received);
      if (credit) this.sink.send(credit);
      if (reply === undefined) return;
      const answer = JSON.parse(reply) as { ok: unknown } | { error: wire.Failure };
      if ("ok" in answer) call.listener.value(answer.ok);
      else this.end(received.channel, new Refusal(answer.error.code, answer.error.message));
    }
  }

  probe(): void {
    this.heartbeat.probe(Date.now());
  }

  tick(): void {
    const inFlight = [...this.calls.values()].reduce((sum, { channel }) => sum + channel.inFlight, 0);
    if (!this.heartbeat.tick(Date.now(), inFlight)) this.close(new Lost("timed_out"));
  }

  /** Only the first reason counts. */
  close(reason: Lost): void {
    if (this.reason) return;
    this.reason = reason;
    clearTimeout(this.drain);
    this.sink.close();
    this.onClose(reason);
    for (const id of [...this.calls.keys()]) this.end(id, reason);
  }

  private obstacle(size: number): Refusal | Lost | undefined {
    if (size > MAX_REQUEST) return new Refusal("too_large");
    return this.reason ?? (this.calls.size >= MAX_CHANNELS ? new Refusal("overloaded") : undefined);
  }

  private end(id: number, failure?: Refusal | Lost): void {
    const call = this.calls.get(id);
    this.calls.delete(id);
    call?.listener.end(failure);
  }

  /** Channels take turns. Large pieces stay out of the socket's buffer, where nothing could pass them. */
  private pump(): void {
    clearTimeout(this.drain);
    const channels = [...this.calls.values()].map(({ channel }) => channel);
    for (let moved = true; moved;) {
      moved = false;
      for (const channel of channels) {
        if (!channel.ready || (channel.ready > SMALL && this.sink.buffered() > 2 * MAX_PIECE)) continue;
        this.sink.send(channel.nextPiece());
        moved = true;
      }
    }
    if (channels.some(({ ready }) => ready)) this.drain = setTimeout(() => this.pump(), DRAIN_POLL);
  }
}
