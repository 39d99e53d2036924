// Tests how many scrollback lines xterm.js keeps, in a terminal and in its playback.

import { base64 } from "@scure/base";
import { Terminal } from "@xterm/xterm";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { encode } from "../../core/protocol/utf8";
import { Peer } from "../../testing/peer";
import { several } from "../../testing/several";
import { playbackScreen } from "./screen";
import { Connection } from "../../core/tunnel/connection";
import { Emulator } from "../../features/terminal/emulator";

// There is no page to take colours from.
vi.mock("../../features/terminal/palette", () => ({ appearance: () => ({ allowProposedApi: true }) }));
vi.setConfig({ testTimeout: 60_000 });

const size = { cols: 20, rows: 5 };
const LONG_TIMEOUT = { timeout: 30_000 };

/** Returns lines numbered from 1, of which `count` overflow the screen. */
const overflowing = (count: number) => several(count + size.rows, (n) => n + 1).join("\r\n");

let peer: Peer;
let connection: Connection;

beforeEach(() => {
  peer = new Peer();
  connection = new Connection(peer.dial);
  connection.connect();
});
afterEach(() => connection.disconnect());

test.for([0, 1])("a terminal keeps 10,000, with %i too many", async (over) => {
  const emulator = new Emulator(connection, "t", () => undefined);
  onTestFinished(emulator.session.attach());
  const screen = overflowing(10_000 + over);
  (await peer.next("terminal.attach")).reply({ type: "screen", size, screen, cursor: 0 });
  await expect.poll(() => emulator.text(), LONG_TIMEOUT).not.toBe("");
  expect(emulator.text().split("\n", 1)).toEqual([String(1 + over)]);
});

test.for([0, 1])("a playback keeps 2,000, with %i too many", async (over) => {
  const write = vi.spyOn(Terminal.prototype, "write");
  const bytes = encode(overflowing(2_000 + over));
  peer.serve("log.output", () => ({ start: 0, end: bytes.length, size, cursor: 0, data: base64.encode(bytes) }));
  const { player } = playbackScreen(connection, "t");
  player.seek(Infinity);
  await expect.poll(() => player.state.getState().drawn, LONG_TIMEOUT).toBe(bytes.length);
  const xterm = write.mock.contexts.at(-1) as Terminal;
  expect(xterm.buffer.active.getLine(0)?.translateToString(true)).toBe(String(1 + over));
});
