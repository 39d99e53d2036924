// The initiator of Noise_IK_25519_ChaChaPoly_SHA256, in JavaScript because plain HTTP has no crypto.subtle.

import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { encode } from "../protocol/utf8";

/** The protocol name. It is exactly as long as a hash, so Noise uses it unhashed as the initial hash. */
const PATTERN = encode("Noise_IK_25519_ChaChaPoly_SHA256");
const PROLOGUE = encode("daymark/1");
const KEY = 32;
const EMPTY = new Uint8Array();

/** Encrypts one direction. The nonce is a counter, so a dropped or replayed message fails to decrypt. */
class Cipher {
  private count = 0n;

  constructor(private readonly key: Uint8Array) {}

  seal(plain: Uint8Array, context?: Uint8Array): Uint8Array {
    return this.next(context).encrypt(plain);
  }

  open(sealed: Uint8Array, context?: Uint8Array): Uint8Array {
    return this.next(context).decrypt(sealed);
  }

  private next(context?: Uint8Array) {
    const nonce = new Uint8Array(12);
    new DataView(nonce.buffer).setBigUint64(4, this.count++, true);
    return chacha20poly1305(this.key, nonce, context);
  }
}

export interface Ciphers {
  outgoing: Cipher;
  incoming: Cipher;
}

/** What the Noise specification calls the symmetric state. */
export class Handshake {
  private chain: Uint8Array = PATTERN;
  private hash: Uint8Array = PATTERN;
  private cipher = new Cipher(EMPTY);

  constructor(responder: Uint8Array) {
    this.mixHash(PROLOGUE);
    this.mixHash(responder);
  }

  mixHash(data: Uint8Array): void {
    this.hash = sha256(concatBytes(this.hash, data));
  }

  mixKey(secret: Uint8Array, peer: Uint8Array): void {
    const [chain, key] = this.derive(x25519.getSharedSecret(secret, peer));
    this.chain = chain;
    this.cipher = new Cipher(key);
  }

  seal(plain: Uint8Array): Uint8Array {
    const sealed = this.cipher.seal(plain, this.hash);
    this.mixHash(sealed);
    return sealed;
  }

  open(sealed: Uint8Array): Uint8Array {
    const plain = this.cipher.open(sealed, this.hash);
    this.mixHash(sealed);
    return plain;
  }

  /** Returns the transport ciphers, named from the initiator's side. */
  split(): Ciphers {
    const [outgoing, incoming] = this.derive(EMPTY);
    return { outgoing: new Cipher(outgoing), incoming: new Cipher(incoming) };
  }

  private derive(input: Uint8Array): [Uint8Array, Uint8Array] {
    const output = hkdf(sha256, input, this.chain, EMPTY, 2 * KEY);
    return [output.subarray(0, KEY), output.subarray(KEY)];
  }
}

/** Returns the first message, and `finish`, which turns the host's reply into ciphers or throws. */
export function initiate(secret: Uint8Array, host: Uint8Array) {
  const state = new Handshake(host);
  const ephemeral = x25519.keygen();
  state.mixHash(ephemeral.publicKey);
  state.mixKey(ephemeral.secretKey, host);
  const identity = state.seal(x25519.getPublicKey(secret));
  state.mixKey(secret, host);
  const message = concatBytes(ephemeral.publicKey, identity, state.seal(EMPTY));

  function finish(reply: Uint8Array): Ciphers {
    const theirs = reply.subarray(0, KEY);
    state.mixHash(theirs);
    state.mixKey(ephemeral.secretKey, theirs);
    state.mixKey(secret, theirs);
    state.open(reply.subarray(KEY));
    return state.split();
  }
  return { message, finish };
}
