// What has been typed and is not yet known to have arrived. It lives in memory only, for it may be a password.

import { concatBytes } from "@noble/hashes/utils.js";

export const MAX_HELD = 1 << 20;

export class Keystrokes {
  private held: Uint8Array = new Uint8Array();
  /** How many bytes the host has confirmed, which are those before `held`. */
  private confirmed = 0;
  /** How many of `held` have been sent. */
  private sent = 0;

  /** Takes all of them or, if there is no room, none. */
  add(bytes: Uint8Array): boolean {
    if (this.held.length + bytes.length > MAX_HELD) return false;
    this.held = concatBytes(this.held, bytes);
    return true;
  }

  /** All that is still to be sent, as one piece. */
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

  /** Goes on from the host's count. Returns whether keys that were never sent had to be dropped. */
  attached(typed: number | null): boolean {
    const trusted = typed !== null && typed >= this.confirmed;
    // The end of a command whose beginning may be lost could be another command.
    const doubtful = !trusted && this.sent > 0;
    const dropped = doubtful && this.held.length > this.sent;
    if (trusted) this.confirm(typed);
    if (doubtful) this.held = new Uint8Array();
    this.confirmed = typed ?? 0;
    this.sent = 0;
    return dropped;
  }
}
