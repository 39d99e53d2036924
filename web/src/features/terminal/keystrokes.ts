// Buffers keystrokes until the host acknowledges them. The buffer is in memory only, because it may hold a
// password.

import { concatBytes } from "@noble/hashes/utils.js";

export const MAX_HELD = 1 << 20;

export class Keystrokes {
  private held: Uint8Array = new Uint8Array();
  /** The number of bytes that the host has acknowledged. They all precede `held`. */
  private confirmed = 0;
  /** How many bytes of `held` have been sent. */
  private sent = 0;

  /** Buffers all the bytes, or none of them and returns false if they do not fit. */
  add(bytes: Uint8Array): boolean {
    if (this.held.length + bytes.length > MAX_HELD) return false;
    this.held = concatBytes(this.held, bytes);
    return true;
  }

  /** Returns all unsent bytes and marks them as sent. */
  take(): Uint8Array {
    const unsent = this.held.subarray(this.sent);
    this.sent = this.held.length;
    return unsent;
  }

  confirm(typed: number): void {
    const count = Math.max(0, Math.min(typed - this.confirmed, this.sent));
    this.held = this.held.slice(count);
    this.confirmed += count;
    this.sent -= count;
  }

  /** Resumes from the host's byte count after attaching. Returns whether unsent keys had to be dropped. */
  attached(typed: number | null): boolean {
    const trusted = typed !== null && typed >= this.confirmed;
    // If the start of a command may be lost, drop the rest too: on its own it could be a different command.
    const doubtful = !trusted && this.sent > 0;
    const dropped = doubtful && this.held.length > this.sent;
    if (trusted) this.confirm(typed);
    if (doubtful) this.held = new Uint8Array();
    this.confirmed = typed ?? 0;
    this.sent = 0;
    return dropped;
  }
}
