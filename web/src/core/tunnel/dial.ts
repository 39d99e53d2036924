// Opens a tunnel over a WebSocket: the handshake, the hello and the welcome.

import { hex } from "@scure/base";
import type { Hello, Key, Waiting, Welcome } from "../protocol/types";
import { decode, encode } from "../protocol/utf8";
import { inflate } from "./compression";
import { asConnectionLost, parseCloseReason, ConnectionLost } from "./failure";
import { decodeFrame, encodeFrame, frame, type Frame } from "./frame";
import { parseBye, Link } from "./link";
import { initiate, type Ciphers } from "./noise";

const HANDSHAKE_TIMEOUT = 12_000;
/** How often a host confirms that a request for access is still open. */
const WAITING_EVERY = 25_000;
/** The WebSocket close status that means that the close reason is a protocol `Code`. */
const CLOSED = 4000;
const MAX_GREETING = 65_535;

export interface Address {
  url: string;
  host: Key;
  /** This device's private key. */
  secret: Key;
  hello: Hello;
}

export interface Outcome {
  /** The host's owner has yet to answer a request for access. */
  waiting(): void;
  opened(link: Link, welcome: Welcome): void;
  /** Called exactly once, whether or not the link opened. */
  closed(reason: ConnectionLost): void;
}

/** Starts one connection attempt, and returns a function that closes it. */
export type Dial = (outcome: Outcome) => (reason: ConnectionLost) => void;

export const socketUrl = (path: string, base: string) => new URL(path, base).href.replace(/^http/, "ws");

export function dial({ url, host, secret, hello }: Address, outcome: Outcome): ReturnType<Dial> {
  const socket = new WebSocket(url);
  socket.binaryType = "arraybuffer";
  let handshake: ReturnType<typeof initiate> | undefined;
  let ciphers: Ciphers | undefined;
  let welcomed = false;

  const write = (bytes: Uint8Array) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(bytes);
  };
  const send = (sent: Frame) => ciphers && write(ciphers.outgoing.seal(encodeFrame(sent)));
  const close = ({ code }: ConnectionLost) => {
    clearTimeout(expiry);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close(CLOSED, code);
  };
  const link = new Link({ send, close, buffered: () => socket.bufferedAmount }, (reason) => outcome.closed(reason));
  const expire = () => link.close(new ConnectionLost("timed_out"));
  let expiry = setTimeout(expire, HANDSHAKE_TIMEOUT);

  function receive(received: Frame) {
    if (welcomed) return link.receive(received);
    if (received.type === "bye") throw parseBye(received);
    const json = received.type === "compressed" ? inflate(received.payload, MAX_GREETING) : received.payload;
    const greeting = JSON.parse(decode(json)) as Waiting | Welcome;
    clearTimeout(expiry);
    if ("waiting" in greeting) {
      expiry = setTimeout(expire, WAITING_EVERY + HANDSHAKE_TIMEOUT);
      return outcome.waiting();
    }
    welcomed = true;
    link.options = { compress: greeting.compress === true, pace: true };
    outcome.opened(link, greeting);
  }

  const guarded = (step: () => void) => {
    try {
      step();
    } catch (error) {
      link.close(ciphers ? asConnectionLost(error) : new ConnectionLost("handshake_failed"));
    }
  };
  socket.onopen = () =>
    guarded(() => {
      handshake = initiate(hex.decode(secret), hex.decode(host));
      write(handshake.message);
    });
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) =>
    guarded(() => {
      if (ciphers) return receive(decodeFrame(ciphers.incoming.open(new Uint8Array(data))));
      ciphers = handshake?.finish(new Uint8Array(data));
      send(frame("last", 0, encode(JSON.stringify({ ...hello, compress: true, pace: true } satisfies Hello))));
    });
  socket.onclose = ({ code, reason }) => link.close(parseCloseReason(code === CLOSED ? reason : ""));
  return (reason) => link.close(reason);
}
