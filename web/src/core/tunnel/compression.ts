// Compresses one JSON message at a time, as its length followed by raw DEFLATE.

import { deflateSync, inflateSync } from "fflate";
import { ConnectionLost } from "./failure";

/** A shorter message gains too little, and a longer one would block the page. */
const MIN_COMPRESSED = 512;
const MAX_COMPRESSED = 2 << 20;
const HEADER = 4;
/** These can hold a credential beside a stranger's text. `src/protocol/compression.rs` has the same list. */
const NEVER_COMPRESSED = /^(browser|command|device|hub|invitation|phone|push|sign_in|terminal)\./;

export const mayCompress = (method: string) => !NEVER_COMPRESSED.test(method);

/** Returns `undefined` if compressing does not help. */
export function compress(message: Uint8Array): Uint8Array | undefined {
  if (message.length < MIN_COMPRESSED || message.length > MAX_COMPRESSED) return undefined;
  const deflated = deflateSync(message);
  const compressed = new Uint8Array(HEADER + deflated.length);
  new DataView(compressed.buffer).setUint32(0, message.length);
  compressed.set(deflated, HEADER);
  return compressed.length < message.length ? compressed : undefined;
}

/** Inflates into a buffer of the declared length, which may be at most `limit`. */
export function inflate(compressed: Uint8Array, limit: number): Uint8Array {
  const length = new DataView(compressed.buffer, compressed.byteOffset, compressed.length).getUint32(0);
  if (length > limit) throw new ConnectionLost("too_large", "The host sent a compressed message that is too large.");
  // fflate drops what does not fit, so one spare byte reveals a message that is longer than it declares.
  const message = inflateSync(compressed.subarray(HEADER), { out: new Uint8Array(length + 1) });
  if (message.length !== length) throw new ConnectionLost("malformed", "A compressed message has the wrong length.");
  return message;
}
