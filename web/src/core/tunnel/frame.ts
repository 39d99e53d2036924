// Frames: a type byte, a 32-bit big-endian channel, and a payload.

import { ConnectionLost } from "./failure";

const TYPES = ["open", "data", "last", "credit", "close", "ping", "pong", "bye", "bytes", "compressed"] as const;
const HEADER = 5;

export interface Frame {
  type: (typeof TYPES)[number];
  channel: number;
  payload: Uint8Array;
}

export function frame(type: Frame["type"], channel = 0, payload: Uint8Array = new Uint8Array()): Frame {
  return { type, channel, payload };
}

const view = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function encodeFrame({ type, channel, payload }: Frame): Uint8Array {
  const bytes = new Uint8Array(HEADER + payload.length);
  bytes[0] = TYPES.indexOf(type) + 1;
  view(bytes).setUint32(1, channel);
  bytes.set(payload, HEADER);
  return bytes;
}

export function decodeFrame(bytes: Uint8Array): Frame {
  const type = TYPES[(bytes[0] ?? 0) - 1];
  if (!type || bytes.length < HEADER || (type === "credit" && bytes.length !== HEADER + 4)) {
    throw new ConnectionLost("malformed", "The host sent a malformed frame.");
  }
  return { type, channel: view(bytes).getUint32(1), payload: bytes.subarray(HEADER) };
}

export function creditFrame(channel: number, amount: number): Frame {
  const payload = new Uint8Array(4);
  view(payload).setUint32(0, amount);
  return frame("credit", channel, payload);
}

export const creditOf = ({ payload }: Frame) => view(payload).getUint32(0);
