// Tests framing, flow control and the order of sending.

import { afterEach, expect, test, vi } from "vitest";
import { encode } from "../protocol/utf8";
import { MAX_PIECE, OVERHEAD, WINDOW } from "./channel";
import { ConnectionLost } from "./failure";
import { creditFrame, creditOf, decodeFrame, encodeFrame, frame, type Frame } from "./frame";
import { Link } from "./link";

afterEach(() => void vi.useRealTimers());

function setUp() {
  const wire = { sent: [] as Frame[], buffered: 0 };
  const link = new Link({ send: (it) => wire.sent.push(it), buffered: () => wire.buffered, close: vi.fn() }, vi.fn());
  const open = (query = "") => {
    const listener = { value: vi.fn(), end: vi.fn() };
    return { ...listener, close: link.open({ method: "transcript.search", params: { query } }, listener) };
  };
  const pieces = () => wire.sent.filter(({ type }) => type === "data" || type === "last");
  const spent = () => pieces().reduce((sum, { payload }) => sum + payload.length + OVERHEAD, 0);
  return { wire, link, open, pieces, spent };
}

test("frames have the documented bytes", () => {
  const bytes = Uint8Array.of(4, 0, 0, 1, 2, 0, 1, 0, 0);
  expect(encodeFrame(creditFrame(258, 65_536))).toEqual(bytes);
  expect(creditOf(decodeFrame(bytes))).toBe(65_536);
});

test.each([[[]], [[1, 0]], [[10, 0, 0, 0, 0]], [[4, 0, 0, 0, 1, 7]]])("the frame %j is malformed", (bytes) => {
  expect(() => decodeFrame(Uint8Array.from(bytes))).toThrow(ConnectionLost);
});

test("a request stops at the window and goes on with credit", () => {
  const { link, open, pieces, spent } = setUp();
  open("x".repeat(WINDOW + MAX_PIECE));
  expect(spent()).toBeLessThanOrEqual(WINDOW);
  expect(pieces().at(-1)?.type).toBe("data");
  link.receive(creditFrame(1, spent()));
  expect(pieces().at(-1)?.type).toBe("last");
  expect(Math.max(...pieces().map(({ payload }) => payload.length))).toBe(MAX_PIECE);
});

test("credit past the widest window is a fault", () => {
  const { link, open } = setUp();
  open();
  expect(() => link.receive(creditFrame(1, 4 * WINDOW))).toThrow(ConnectionLost);
});

test("a small request passes an upload that waits for the socket", () => {
  vi.useFakeTimers();
  const { wire, open, pieces } = setUp();
  wire.buffered = WINDOW;
  open("x".repeat(10_000));
  open("small");
  wire.buffered = 0;
  vi.runOnlyPendingTimers();
  expect(pieces().map(({ channel }) => channel)).toEqual([2, 1]);
});

test("a reply is joined across a split character, and its credit is returned", () => {
  const { wire, link, open } = setUp();
  const { value } = open();
  const text = "é".repeat(100_000);
  const bytes = encode(JSON.stringify({ ok: text }));
  for (let at = 0; at < bytes.length; at += MAX_PIECE) {
    link.receive(frame(at + MAX_PIECE < bytes.length ? "data" : "last", 1, bytes.subarray(at, at + MAX_PIECE)));
  }
  expect(value).toHaveBeenCalledExactlyOnceWith(text);
  const returned = wire.sent.filter(({ type }) => type === "credit").map(creditOf);
  expect(returned).toEqual(Array(3).fill(2 * (MAX_PIECE + OVERHEAD)));
});

test("frames for a closed channel are ignored", () => {
  const { link, open } = setUp();
  const { value, close } = open();
  close();
  link.receive(frame("last", 1, encode('{"ok":1}')));
  expect(value).not.toHaveBeenCalled();
});

test("a bye frame ends every call with its reason", () => {
  const { link, open } = setUp();
  const { end } = open();
  link.receive(frame("bye", 0, encode('{"code":"revoked","message":"Gone."}')));
  link.close(new ConnectionLost("disconnected"));
  expect(end).toHaveBeenCalledExactlyOnceWith(new ConnectionLost("revoked", "Gone."));
});

test("a request of over 16 MiB is refused before anything is sent", async () => {
  const { wire, open } = setUp();
  const { end } = open("x".repeat(16 << 20));
  await vi.waitFor(() => expect(end).toHaveBeenCalledWith(expect.objectContaining({ code: "too_large" })));
  expect(wire.sent).toEqual([]);
});
