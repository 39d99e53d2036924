// Multiplexes calls over one open tunnel. It works on frames, and knows nothing of the socket or the cipher.

import { MAX_REQUEST } from "../protocol/limits";
import type { Method, Output, Request } from "../protocol/methods";
import type * as wire from "../protocol/types";
import { decode, encode } from "../protocol/utf8";
import type { Baseline } from "./baseline";
import { Channel, costOf, MAX_PIECE, type Content } from "./channel";
import { compress, mayCompress } from "./compression";
import { ConnectionLost, Refusal } from "./failure";
import { creditOf, frame, type Frame } from "./frame";
import { Heartbeat } from "./heartbeat";
import { Pacer } from "./pacer";
import { Part } from "./parts";

const MAX_CHANNELS = 256;
/** A piece up to this size goes ahead of larger ones. */
const SMALL = 2 << 10;
/** A WebSocket has no drain event, so a blocked upload polls at this interval. */
const DRAIN_POLL = 10;
const DATA: Frame["type"][] = ["data", "last", "compressed", "bytes"];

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
  /** Required if the request has `follow`. */
  baseline?: Baseline;
  /** Gets a refusal that came as a delta, after which a repeated query goes on. */
  refused?: (refusal: Refusal) => void;
}

interface Reader<T> extends Omit<Listener<T>, "value"> {
  /** The host gets the `cost` in credit back only when the reader calls `Pipe.release`. */
  arrived(item: T | Uint8Array, cost: number): void;
}

export interface Pipe {
  /** Resolves once the last piece is sent, or the channel has closed. */
  send(content: Content, bytes: Uint8Array): Promise<void>;
  release(cost: number): void;
  close: () => void;
}

type Answer = { ok: unknown } | { part: wire.ReplyPart } | { error: wire.Failure };

interface Call {
  channel: Channel;
  reader: Reader<unknown>;
}

export function parseBye({ payload }: Frame): ConnectionLost {
  const { code, message } = JSON.parse(decode(payload)) as wire.Failure;
  return new ConnectionLost(code, message);
}

export class Link {
  /** How this end sends. They are set once the host's welcome has arrived. */
  options = { compress: false, pace: false };
  /** Called when the link may have died, and again if it turns out to be alive. */
  onSuspicion?: (suspect: boolean) => void;
  private suspect = false;
  private readonly pacer = new Pacer();
  private turns = 0;
  private readonly calls = new Map<number, Call>();
  private readonly heartbeat = new Heartbeat(Date.now(), () => this.ping());
  private lastOpened = 0;
  private reason?: ConnectionLost;
  private drain?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly sink: FrameSink,
    private readonly onClose: (reason: ConnectionLost) => void,
  ) {}

  /** How long the last ping took, in milliseconds. */
  get roundTrip(): number {
    return this.pacer.roundTrip;
  }

  /** Starts a call, and returns a function that closes it. The listener is never called synchronously. */
  open<M extends Method>(request: Request<M>, listener: Listener<Output<M>>): () => void {
    const pipe = this.openPipe(request, {
      arrived(item, cost) {
        pipe.release(cost);
        if (!(item instanceof Uint8Array)) listener.value(item);
      },
      end: (failure) => listener.end(failure),
      baseline: listener.baseline,
      refused: listener.refused,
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
    const compressed = this.options.compress && mayCompress(request.method) ? compress(bytes) : undefined;
    void this.send(channel, compressed ? "compressed" : "message", compressed ?? bytes);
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
    const isData = DATA.includes(received.type);
    this.heartbeat.frameReceived(Date.now(), isData);
    this.setSuspect(false);
    if (received.type === "bye") return this.close(parseBye(received));
    if (received.type === "ping") return this.sink.send(frame("pong"));
    if (received.type === "pong") {
      this.pacer.pongReceived(Date.now());
      return this.pump();
    }
    // Frames for a channel that this end has closed were sent before the host knew.
    const call = this.calls.get(received.channel);
    if (!call) return;
    if (received.type === "close") {
      this.end(received.channel);
    } else if (received.type === "credit") {
      call.channel.addCredit(creditOf(received));
      this.pump();
    } else if (isData) {
      this.deliver(call, received);
    }
  }

  probe(): void {
    this.heartbeat.probe(Date.now());
  }

  tick(): void {
    const health = this.heartbeat.tick(Date.now(), this.pacer);
    if (health === "dead") this.close(new ConnectionLost("timed_out"));
    else this.setSuspect(health === "suspect");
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

  private setSuspect(suspect: boolean): void {
    if (suspect === this.suspect) return;
    this.suspect = suspect;
    this.onSuspicion?.(suspect);
  }

  private ping(): void {
    this.pacer.pingSent(Date.now());
    this.sink.send(frame("ping"));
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
    const message = JSON.parse(taken) as Answer | { delta: wire.Delta | null };
    const json = "delta" in message ? (reader.baseline?.apply(message.delta) ?? "") : undefined;
    if ("delta" in message && message.delta?.partial) return this.release(channel, costOf(piece));
    const answer = (json === undefined ? message : JSON.parse(json)) as Answer;
    if ("ok" in answer) return reader.arrived(answer.ok, costOf(piece));
    if ("part" in answer) return reader.arrived(new Part(answer.part), costOf(piece));
    const refusal = new Refusal(answer.error.code, answer.error.message);
    if (json === undefined || !reader.refused) return this.end(channel.id, refusal);
    this.release(channel, costOf(piece));
    reader.refused(refusal);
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

  /** Channels take turns. Large pieces wait while the way is full, so that small ones can overtake. */
  private pump(): void {
    clearTimeout(this.drain);
    const { pacer, options } = this;
    pacer.restartIfIdle(Date.now());
    const sizeOf = (channel: Channel) => channel.ready(options.pace ? pacer.piece : MAX_PIECE);
    const socketIsFull = () => this.sink.buffered() > 2 * MAX_PIECE;
    const mayGo = (channel: Channel) =>
      sizeOf(channel) <= SMALL
        ? !options.pace || pacer.admitsSmall(channel.id)
        : (!options.pace || pacer.hasRoom) && !socketIsFull();
    for (;;) {
      if (options.pace && pacer.wantsPing) this.ping();
      const waiting = [...this.calls.values()].map(({ channel }) => channel).filter(sizeOf);
      const next = waiting.sort((a, b) => a.lastTurn - b.lastTurn).find(mayGo);
      if (!next) {
        // A pong reopens the window, but nothing signals room in the socket.
        if (waiting.length && socketIsFull()) this.drain = setTimeout(() => this.pump(), DRAIN_POLL);
        return;
      }
      const piece = next.nextPiece(sizeOf(next));
      next.lastTurn = ++this.turns;
      pacer.dataSent(Date.now(), next.id, costOf(piece));
      this.sink.send(piece);
    }
  }
}
