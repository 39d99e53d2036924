// One call's share of a tunnel: its request going out against credit, and its replies coming in.

import { creditFrame, frame, type Frame } from "./frame";
import { Lost } from "./failure";

/** The credit that each end of a new channel starts with. */
export const WINDOW = 256 << 10;
/** What a piece costs on top of its payload. */
export const OVERHEAD = 64;
export const MAX_PIECE = 32 << 10;
/** The largest reply is an ask that holds a whole line from an agent, 32 MiB, escaped as JSON. */
const MAX_REPLY = 64 << 20;

export class Channel {
  private credit = WINDOW;
  /** Credit earned by reading and not yet returned. */
  private owed = 0;
  private reply = "";
  private readonly decoder = new TextDecoder();

  constructor(
    readonly id: number,
    private unsent: Uint8Array,
  ) {}

  /** Bytes sent that the host has not yet shown it has read. */
  get inFlight(): number {
    return WINDOW - this.credit;
  }

  /** The size of the piece that could go now, or 0. */
  get ready(): number {
    const size = Math.min(this.unsent.length, MAX_PIECE);
    return size + OVERHEAD <= this.credit ? size : 0;
  }

  nextPiece(): Frame {
    const payload = this.unsent.subarray(0, this.ready);
    this.unsent = this.unsent.subarray(payload.length);
    this.credit -= payload.length + OVERHEAD;
    return frame(this.unsent.length ? "data" : "last", this.id, payload);
  }

  earn(amount: number): void {
    this.credit += amount;
    if (this.credit > WINDOW) throw new Lost("malformed", "The host returned credit that was not spent.");
  }

  /** Takes a piece. Gives the credit that is due, and the reply once it is whole. */
  take({ type, payload }: Frame): { credit?: Frame; reply?: string } {
    this.owed += payload.length + OVERHEAD;
    this.reply += this.decoder.decode(payload, { stream: type === "data" });
    if (this.reply.length > MAX_REPLY) throw new Lost("too_large", "The host sent a reply of over 64 MiB.");
    const credit = this.owed >= WINDOW / 4 ? creditFrame(this.id, this.owed) : undefined;
    const reply = type === "last" ? this.reply : undefined;
    if (credit) this.owed = 0;
    if (type === "last") this.reply = "";
    return { credit, reply };
  }
}
