// Computes a file's SHA-256 in slices, so that the page stays responsive.

import { sha256 } from "@noble/hashes/sha2.js";
import { hex } from "@scure/base";
import type { Key } from "../protocol/types";
import { slices } from "./slices";

export async function digest(file: Blob, signal: AbortSignal): Promise<Key> {
  const hash = sha256.create();
  for await (const slice of slices(file, 0)) {
    signal.throwIfAborted();
    hash.update(slice);
  }
  return hex.encode(hash.digest());
}
