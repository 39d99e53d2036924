// The last reply of a followed call. The host sends each new reply as its difference from this one.

import type { Delta } from "../protocol/types";
import { decode, encode } from "../protocol/utf8";
import { join, MAX_REPLY } from "./channel";
import { ConnectionLost } from "./failure";

export class Baseline {
  /** Pass this as `follow.after`, on any link. */
  cursor?: string;
  private text: Uint8Array = new Uint8Array();

  /** Returns the JSON of the reply that `delta` stands for. Null repeats the last reply. */
  apply(delta: Delta | null): string {
    if (delta) {
      const parts = delta.parts.map((part) => (typeof part === "string" ? encode(part) : this.copy(...part)));
      const length = parts.reduce((sum, part) => sum + part.length, 0);
      if (length > MAX_REPLY) throw new ConnectionLost("too_large", "The host sent a reply of over 64 MiB.");
      this.text = join(parts);
      this.cursor = delta.cursor;
    }
    return decode(this.text);
  }

  private copy(offset: number, length: number): Uint8Array {
    const copied = this.text.subarray(offset, offset + length);
    if (copied.length === length) return copied;
    this.cursor = undefined;
    throw new ConnectionLost("malformed", "The host's changes do not fit its previous reply.");
  }
}
