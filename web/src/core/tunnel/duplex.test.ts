// Tests flow control and ordering on a channel that carries raw bytes.

import { expect, test, vi } from "vitest";
import { encode } from "../protocol/utf8";
import { MAX_PIECE, OVERHEAD, WINDOW } from "./channel";
import { Duplex } from "./duplex";
import { ConnectionLost } from "./failure";
import { creditFrame, creditOf, frame, type Frame } from "./frame";
import { Link } from "./link";

function setUp() {
  const sent: Frame[] = [];
  const link = new Link({ send: (it) => sent.push(it), buffered: () => 0, close: vi.fn() }, vi.fn());
  const request = { method: "transfer.write", params: { transfer: "t" } } as const;
  const duplex = new Duplex(link, request, new AbortController().signal);
  const of = (wanted: Frame["type"]) => sent.filter(({ type }) => type === wanted);
  const arrive = (count: number) => {
    for (let piece = 0; piece < count; piece++) link.receive(frame("bytes", 1, new Uint8Array(MAX_PIECE)));
  };
  return { link, duplex, items: duplex[Symbol.asyncIterator](), sent, of, arrive };
}

test("credit goes back only for bytes that the reader is done with", async () => {
  const { items, of, arrive } = setUp();
  arrive(6);
  expect((await items.next()).value).toHaveLength(2 * MAX_PIECE);
  expect(of("credit")).toEqual([]);
  await items.next();
  expect(of("credit").map(creditOf)).toEqual([2 * (MAX_PIECE + OVERHEAD)]);
});

test("a host that sends beyond its credit is at fault", () => {
  expect(() => setUp().arrive(WINDOW / MAX_PIECE)).toThrow(ConnectionLost);
});

test("bytes and messages are read in order, and before the loss of the link", async () => {
  const { link, items } = setUp();
  for (const byte of [1, 2]) link.receive(frame("bytes", 1, Uint8Array.of(byte)));
  link.receive(frame("last", 1, encode('{"ok":{"type":"done"}}')));
  link.receive(frame("bytes", 1, Uint8Array.of(3)));
  link.close(new ConnectionLost("disconnected"));
  for (const item of [Uint8Array.of(1, 2), { type: "done" }, Uint8Array.of(3)]) {
    expect((await items.next()).value).toEqual(item);
  }
  await expect(items.next()).rejects.toThrow(ConnectionLost);
});

test("a write waits for credit, and a later message waits behind it", async () => {
  const { link, duplex, sent, of } = setUp();
  const written = duplex.write(new Uint8Array(WINDOW));
  void duplex.send({ type: "finish", sha256: "" });
  expect(await Promise.race([written, new Promise((resolve) => setTimeout(resolve, 0, "waiting"))])).toBe("waiting");
  link.receive(creditFrame(1, WINDOW / 4));
  await written;
  expect(of("bytes")).toHaveLength(WINDOW / MAX_PIECE);
  expect(sent.at(-1)?.type).toBe("last");
});

test("closing frees a writer that waits", async () => {
  const { duplex, of } = setUp();
  const written = duplex.write(new Uint8Array(WINDOW));
  duplex.close();
  await written;
  expect(duplex.open).toBe(false);
  expect(of("close")).toHaveLength(1);
});
