// Multiplexes calls over one open tunnel. It works on frames, and knows nothing of the socket or the cipher.

import { MAX_REQUEST } from "../protocol/limits";
import type { Method, Output, Request } from "../protocol/methods";
import type * as wire from "../protocol/types";
import { decode, encode } from "../protocol/utf8";
import { Channel, costOf, MAX_PIECE, type Content } from "./channel";
import { ConnectionLost, Refusal } from "./failure";
import { creditOf, frame, type Frame } from "./frame";
import { Heartbeat } from "./heartbeat";
import { Part } from "./parts";

const MAX_CHANNELS = 256;
/** A piece up to this size goes ahead of larger ones. */
const SMALL = 2 << 10;
/** A WebSocket has no drain event, so a blocked upload polls at this interval. */
const DRAIN_POLL = 10;

interface FrameSink {
  send(frame: Frame): void;
  /** Bytes accepted and not yet on the network. */
  buffered(): number;
  close(reason: ConnectionLost): void;
}

export interface Listener<T> {
  value(value: T): void;
  /** `failure` is absent when the host finished the call normally. */
  end(failure?: Refusal | ConnectionLost): void;
}

interface Reader<T> extends Pick<Listener<T>, "end"> {
  /** The host gets the `cost` in credit back only when the reader calls `Pipe.release`. */
  arrived(item: T | Uint8Array, cost: number): void;
}

export interface Pipe {
  /** Resolves once the last piece is sent, or the channel has closed. */
  send(content: Content, bytes: Uint8Array): Promise<void>;
  release(cost: number): void;
  close: () => void;
}

interface Call {
  channel: Channel;
  reader: Reader<unknown>;
}

export function parseBye({ payload }: Frame): ConnectionLost {
  const { code, message } = JSON.parse(decode(payload)) as wire.Failure;
  return new ConnectionLost(code, message);
}

export class Link {
  private readonly calls = new Map<number, Call>();
  private readonly heartbeat = new Heartbeat(Date.now(), () => this.sink.send(frame("ping")));
  private lastOpened = 0;
  private reason?: ConnectionLost;
  private drain?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly sink: FrameSink,
    private readonly onClose: (reason: ConnectionLost) => void,
  ) {}

  /** Starts a call, and returns a function that closes it. The listener is never called synchronously. */
  open<M extends Method>(request: Request<M>, listener: Listener<Output<M>>): () => void {
    const pipe = this.openPipe(request, {
      arrived(item, cost) {
        pipe.release(cost);
        if (!(item instanceof Uint8Array)) listener.value(item);
      },
      end: (failure) => listener.end(failure),
    });
    return pipe.close;
  }

  /** Like `open`, but the caller can keep sending, and must release the credit for what it has read. */
  openPipe<M extends Method>(request: Request<M>, reader: Reader<Output<M>>): Pipe {
    const bytes = encode(JSON.stringify(request));
    const failure = this.reasonToRefuse(bytes.length);
    if (failure) {
      const later = setTimeout(() => reader.end(failure));
      return { send: () => Promise.resolve(), release: () => undefined, close: () => clearTimeout(later) };
    }
    const channel = new Channel(++this.lastOpened);
    this.calls.set(channel.id, { channel, reader });
    this.sink.send(frame("open", channel.id));
    void this.send(channel, "message", bytes);
    return {
      send: (content, bytes) => this.send(channel, content, bytes),
      release: (cost) => this.release(channel, cost),
      close: () => {
        channel.abandon();
        if (this.calls.delete(channel.id)) this.sink.send(frame("close", channel.id));
      },
    };
  }

  /** Throws if the host has broken the protocol. */
  receive(received: Frame): void {
    this.heartbeat.frameReceived();
    if (received.type === "bye") return this.close(parseBye(received));
    if (received.type === "ping") return this.sink.send(frame("pong"));
    // Frames for a channel that this end has closed were sent before the host knew.
    const call = this.calls.get(received.channel);
    if (!call) return;
    if (received.type === "close") {
      this.end(received.channel);
    } else if (received.type === "credit") {
      call.channel.addCredit(creditOf(received));
      this.pump();
    } else if (["data", "last", "bytes"].includes(received.type)) {
      this.deliver(call, received);
    }
  }

  probe(): void {
    this.heartbeat.probe(Date.now());
  }

  tick(): void {
    const inFlight = [...this.calls.values()].reduce((sum, { channel }) => sum + channel.inFlight, 0);
    if (!this.heartbeat.tick(Date.now(), inFlight)) this.close(new ConnectionLost("timed_out"));
  }

  /** Closes the link and fails its calls. Later calls to this do nothing. */
  close(reason: ConnectionLost): void {
    if (this.reason) return;
    this.reason = reason;
    clearTimeout(this.drain);
    this.sink.close(reason);
    this.onClose(reason);
    for (const id of [...this.calls.keys()]) this.end(id, reason);
  }

  private reasonToRefuse(size: number): Refusal | ConnectionLost | undefined {
    if (size > MAX_REQUEST) return new Refusal("too_large");
    return this.reason ?? (this.calls.size >= MAX_CHANNELS ? new Refusal("overloaded") : undefined);
  }

  private deliver({ channel, reader }: Call, piece: Frame): void {
    const taken = channel.receive(piece);
    // A reply may be larger than the window, so return credit at once for every piece but its last.
    if (taken === undefined) return this.release(channel, costOf(piece));
    if (taken instanceof Uint8Array) return reader.arrived(taken, costOf(piece));
    const answer = JSON.parse(taken) as { ok: unknown } | { part: wire.ReplyPart } | { error: wire.Failure };
    if ("ok" in answer) reader.arrived(answer.ok, costOf(piece));
    else if ("part" in answer) reader.arrived(new Part(answer.part), costOf(piece));
    else this.end(channel.id, new Refusal(answer.error.code, answer.error.message));
  }

  private release(channel: Channel, cost: number): void {
    const credit = channel.release(cost);
    if (credit && this.calls.has(channel.id)) this.sink.send(credit);
  }

  private async send(channel: Channel, content: Content, bytes: Uint8Array): Promise<void> {
    if (!this.calls.has(channel.id)) return;
    const left = channel.enqueue(content, bytes);
    this.heartbeat.expectReply(Date.now());
    this.pump();
    await left;
  }

  private end(id: number, failure?: Refusal | ConnectionLost): void {
    const call = this.calls.get(id);
    this.calls.delete(id);
    call?.channel.abandon();
    call?.reader.end(failure);
  }

  /** Sends round-robin. Large pieces wait while the socket's buffer is full, so that small ones can overtake. */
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
