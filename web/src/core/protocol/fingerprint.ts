// Computes the twelve-word fingerprint of a host's key, or of a host's key followed by a device's.

import { sha256 } from "@noble/hashes/sha2.js";
import { hex } from "@scure/base";
import { entropyToMnemonic } from "@scure/bip39";
import { wordlist } from "@scure/bip39/wordlists/english.js";
import type { Key } from "./types";
import { encode } from "./utf8";

export function fingerprint(...keys: Key[]): string {
  const digest = sha256.create().update(encode("daymark fingerprint"));
  for (const key of keys) digest.update(hex.decode(key));
  return entropyToMnemonic(digest.digest().subarray(0, 16), wordlist);
}
