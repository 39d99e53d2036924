// One call's channel in a tunnel, with credit-based flow control in both directions.

import { decode } from "../protocol/utf8";
import { inflate } from "./compression";
import { ConnectionLost } from "./failure";
import { creditFrame, frame, type Frame } from "./frame";

/** The credit that each end of a new channel starts with. */
export const WINDOW = 256 << 10;
/** The host grants extra credit for an upload while the link is fast, up to this much. */
const MAX_WINDOW = 1 << 20;
/** The credit that a piece costs on top of its payload. */
export const OVERHEAD = 64;
export const MAX_PIECE = 32 << 10;
/** The largest reply is an ask that holds a whole line from an agent, 32 MiB, escaped as JSON. */
export const MAX_REPLY = 64 << 20;

export type Content = "message" | "compressed" | "bytes";

export const costOf = ({ payload }: Frame) => payload.length + OVERHEAD;

/** Unlike `concatBytes`, this takes any number of parts. */
export function join(parts: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

export class Channel {
  /** When this channel last sent a piece, counted in the link's pieces. */
  lastTurn = 0;
  private credit = WINDOW;
  /** The send queue. It stays short because a sender waits for each item to be sent before adding the next. */
  private readonly outgoing: { content: Content; unsent: Uint8Array; left: () => void }[] = [];
  /** Credit that the host has spent and not got back. */
  private spent = 0;
  /** The part of `spent` that has been read here, and can be returned. */
  private owed = 0;
  /** The pieces so far of a reply, and their total length. */
  private readonly reply: Uint8Array[] = [];
  private replyLength = 0;

  constructor(readonly id: number) {}

  /** The size of the next piece, or 0 if there is none or the credit does not cover it. */
  ready(largest: number): number {
    const size = Math.min(this.outgoing[0]?.unsent.length ?? 0, largest, MAX_PIECE);
    return size + OVERHEAD <= this.credit ? size : 0;
  }

  /** Queues data. Resolves once its last piece is sent, or the channel is abandoned. */
  enqueue(content: Content, unsent: Uint8Array): Promise<void> {
    return new Promise((left) => (unsent.length ? this.outgoing.push({ content, unsent, left }) : left()));
  }

  nextPiece(size: number): Frame {
    const [next] = this.outgoing;
    if (!next) throw new Error("No piece is ready.");
    const payload = next.unsent.subarray(0, size);
    next.unsent = next.unsent.subarray(payload.length);
    this.credit -= payload.length + OVERHEAD;
    if (!next.unsent.length) this.outgoing.shift()?.left();
    if (next.content === "bytes") return frame("bytes", this.id, payload);
    const last = next.content === "compressed" ? "compressed" : "last";
    return frame(next.unsent.length ? "data" : last, this.id, payload);
  }

  abandon(): void {
    for (const { left } of this.outgoing.splice(0)) left();
  }

  addCredit(amount: number): void {
    this.credit += amount;
    if (this.credit > MAX_WINDOW) throw new ConnectionLost("malformed", "The host gave more than 1 MiB of credit.");
  }

  /** Receives a piece. Returns raw bytes at once, and a reply only when it is complete. */
  receive(piece: Frame): Uint8Array | string | undefined {
    const { type, payload } = piece;
    this.spent += costOf(piece);
    if (this.spent > WINDOW) throw new ConnectionLost("malformed", "The host overdrew its credit.");
    if (type === "bytes") return payload;
    this.reply.push(payload);
    this.replyLength += payload.length;
    if (this.replyLength > MAX_REPLY) throw new ConnectionLost("too_large", "The host sent a reply of over 64 MiB.");
    if (type === "data") return undefined;
    const whole = join(this.reply.splice(0));
    this.replyLength = 0;
    return decode(type === "compressed" ? inflate(whole, MAX_REPLY) : whole);
  }

  /** Marks pieces as read. Returns a credit frame once a quarter of the window is due. */
  release(cost: number): Frame | undefined {
    this.owed += cost;
    if (this.owed < WINDOW / 4) return undefined;
    const credit = creditFrame(this.id, this.owed);
    this.spent -= this.owed;
    this.owed = 0;
    return credit;
  }
}
