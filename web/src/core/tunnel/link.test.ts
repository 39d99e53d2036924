// Tests framing, flow control and the order of sending.

import { afterEach, expect, test, vi } from "vitest";
import { encode } from "../protocol/utf8";
import { Baseline } from "./baseline";
import { MAX_PIECE, OVERHEAD, WINDOW } from "./channel";
import { compress, inflate } from "./compression";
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

test.each([[[]], [[1, 0]], [[11, 0, 0, 0, 0]], [[4, 0, 0, 0, 1, 7]]])("the frame %j is malformed", (bytes) => {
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
  await vi.waitFor(() => expect(end).toHaveBeenCalledWith(expect.objectContaining({ code: "too_large" })), 20_000);
  expect(wire.sent).toEqual([]);
});

test("a paced upload waits for pongs, a small request does not, and a later large one gets the next turn", () => {
  const { link, open, pieces, spent } = setUp();
  link.options.pace = true;
  open("x".repeat(200_000));
  expect(spent()).toBeLessThan(40_000);
  const before = pieces().length;
  open("y".repeat(10_000));
  open("small");
  expect(pieces().slice(before)).toMatchObject([{ channel: 3 }]);
  for (let pong = 0; pong < 2; pong++) link.receive(frame("pong"));
  expect(pieces()[before + 1]?.channel).toBe(2);
});

test("messages are compressed both ways, except for a method that may carry a credential", () => {
  const { wire, link, open } = setUp();
  link.options.compress = true;
  const text = "é".repeat(100_000);
  const { value } = open(text);
  const params = { workspace: "w", command: ["x".repeat(1000)], size: { cols: 1, rows: 1 } };
  link.open({ method: "terminal.open", params }, { value: vi.fn(), end: vi.fn() });
  expect(wire.sent.map(({ type }) => type)).toEqual(["open", "compressed", "open", "last"]);
  const reply = compress(encode(JSON.stringify({ ok: text }))) ?? Uint8Array.of();
  link.receive(frame("data", 1, reply.subarray(0, 10)));
  link.receive(frame("compressed", 1, reply.subarray(10)));
  expect(value).toHaveBeenCalledExactlyOnceWith(text);
});

test("a compressed message must have its declared length, within the limit", () => {
  const compressed = compress(new Uint8Array(1000)) ?? Uint8Array.of();
  expect(inflate(compressed, 1000)).toHaveLength(1000);
  expect(() => inflate(compressed, 999)).toThrow(ConnectionLost);
  for (const declared of [10, 999, 1001]) {
    new DataView(compressed.buffer).setUint32(0, declared);
    expect(() => inflate(compressed, 2000)).toThrow();
  }
});

test("deltas rebuild each reply, and a refusal among them does not end the call", () => {
  const { link } = setUp();
  const listener = { value: vi.fn(), end: vi.fn(), refused: vi.fn(), baseline: new Baseline() };
  link.open({ method: "file.stat", params: { workspace: "w", path: "" }, follow: { every: 1 } }, listener);
  const receive = (delta: unknown) => link.receive(frame("last", 1, encode(JSON.stringify({ delta }))));
  receive({ cursor: "a", parts: ['{"error":{"code":"not_found","message":""}}'] });
  receive({ cursor: "b.6", parts: ['{"ok":'], partial: true });
  receive({ cursor: "b", parts: [[0, 6], '["é",1]}'] });
  receive({ cursor: "c", parts: [[0, 12], "2]}"] });
  receive(null);
  expect(listener.value.mock.calls).toEqual([1, 2, 2].map((number) => [["é", number]]));
  expect([listener.refused.mock.calls.length, listener.end.mock.calls, listener.baseline.cursor]).toEqual([1, [], "c"]);
  expect(() => receive({ cursor: "d", parts: [[10, 99]] })).toThrow(ConnectionLost);
});
