// Tests the handshake against an in-memory responder. The browser tests run it against the real host.

import { x25519 } from "@noble/curves/ed25519.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { expect, test } from "vitest";
import { decode, encode } from "../protocol/utf8";
import { Handshake, initiate } from "./noise";

const device = x25519.keygen();
const host = x25519.keygen();

function respond(message: Uint8Array) {
  const state = new Handshake(host.publicKey);
  const theirs = message.subarray(0, 32);
  const ephemeral = x25519.keygen();
  state.mixHash(theirs);
  state.mixKey(host.secretKey, theirs);
  const peer = state.open(message.subarray(32, 80));
  state.mixKey(host.secretKey, peer);
  state.open(message.subarray(80));
  state.mixHash(ephemeral.publicKey);
  state.mixKey(ephemeral.secretKey, theirs);
  state.mixKey(ephemeral.secretKey, peer);
  return { peer, reply: concatBytes(ephemeral.publicKey, state.seal(new Uint8Array())), ciphers: state.split() };
}

test("the host learns the device's key, and each direction has its own cipher", () => {
  const { message, finish } = initiate(device.secretKey, host.publicKey);
  const { peer, reply, ciphers } = respond(message);
  const { outgoing, incoming } = finish(reply);
  expect(peer).toEqual(device.publicKey);
  expect(decode(ciphers.outgoing.open(outgoing.seal(encode("up"))))).toBe("up");
  expect(decode(incoming.open(ciphers.incoming.seal(encode("down"))))).toBe("down");
  expect(() => incoming.open(outgoing.seal(encode("echo")))).toThrow();
});

test("a first message for another host cannot be read", () => {
  expect(() => respond(initiate(device.secretKey, x25519.keygen().publicKey).message)).toThrow();
});

test("an empty reply, or the reply to another handshake, fails", () => {
  const start = () => initiate(device.secretKey, host.publicKey);
  expect(() => start().finish(new Uint8Array())).toThrow();
  expect(() => start().finish(respond(start().message).reply)).toThrow();
});

test("a message that follows a dropped one does not open", () => {
  const { message, finish } = initiate(device.secretKey, host.publicKey);
  const { reply, ciphers } = respond(message);
  ciphers.incoming.seal(encode("dropped"));
  const { incoming } = finish(reply);
  expect(() => incoming.open(ciphers.incoming.seal(encode("next")))).toThrow();
});
