// Tests that seeking draws exactly the bytes up to a position, starting a bounded distance before it.

import { base64 } from "@scure/base";
import { expect, test, vi } from "vitest";
import { decode, encode } from "../../core/protocol/utf8";
import { Player } from "./player";

const RESET = "\x18\x1bc";

function playing(text: string, start = 0) {
  const draws = [] as string[];
  const end = start + text.length;
  const read = (from = 0) => {
    const cursor = Math.max(from, start);
    const data = base64.encode(encode(text.slice(cursor - start, cursor - start + (256 << 10))));
    return Promise.resolve({ start, end, size: { cols: 80, rows: 24 }, cursor, data });
  };
  const draw = (bytes: Uint8Array) => Promise.resolve(void draws.push(decode(bytes)));
  const player = new Player(read, { draw, resize: vi.fn() });
  return async (cursor: number) => {
    player.seek(cursor);
    return vi.waitUntil(() => draws.pop(), { interval: 2, timeout: 20_000 });
  };
}

test("going forwards adds to the screen, and going back begins it again from what is kept", async () => {
  const seek = playing("one two three", 1000);
  expect(await seek(1003)).toBe(`${RESET}one`);
  expect(await seek(Infinity)).toBe(" two three");
  expect(await seek(1007)).toBe(`${RESET}one two`);
  expect(await seek(0)).toBe(RESET);
});

test("a jump to the end of 16 MiB draws little more than the last", async () => {
  const drawn = await playing(`${"x".repeat(16 << 20)}end`)(Infinity);
  expect([drawn.length, drawn.slice(-4)]).toEqual([RESET.length + (1 << 20) + 3, "xend"]);
});

test("a jump of 1 MiB adds to the screen, and a longer one begins it again", { timeout: 60_000 }, async () => {
  const seek = playing("x".repeat(3 << 20));
  await seek(0);
  expect((await seek(1 << 20)).startsWith(RESET)).toBe(false);
  expect((await seek((2 << 20) + 1)).length).toBe(RESET.length + (1 << 20) + 1);
});
