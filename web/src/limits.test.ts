// The client at the limits of docs/limits.md, and one past them.

import { expect, test, vi } from "vitest";
import "./testing/browser";
import { checkSendable } from "./composer/checks";
import type { Summary } from "./protocol/types";
import { Cache } from "./storage/cache";
import { Storage } from "./storage/database";
import type { Draft } from "./storage/shapes";
import { Host } from "./sync/host";
import { Keystrokes } from "./terminal/keystrokes";
import { HOST, Peer, welcome } from "./testing/peer";
import { said } from "./testing/records";
import { TransferQueue, type Direction } from "./transfers/queue";
import { chooseDestination } from "./transfers/sinks";
import type { Dial } from "./tunnel/dial";
import { Link } from "./tunnel/link";

const several = <T>(length: number, one: (n: number) => T) => Array.from({ length }, (_, n) => one(n));

const summary = (n: number): Summary => ({
  id: String(n),
  workspace: "w",
  agent: "a",
  title: "",
  state: "idle",
  queued: 0,
  blocked: 0,
  unread: false,
  archived: false,
  active: new Date(1e12 - n).toISOString(),
  parent: null,
});

const file = { id: "f", name: "", mime: "", size: 1 };

test.each<[string, number, (size: number) => Partial<Draft>]>([
  ["bytes", 1 << 20, (size) => ({ text: "x".repeat(size) })],
  ["attachments", 16, (size) => ({ attachments: several(size, () => file) })],
  ["mentions", 32, (size) => ({ text: "@a", mentions: several(size, () => "a") })],
])("a message's %s", (_, limit, draft) => {
  const check = (size: number) => () => checkSendable({ text: "", mentions: [], attachments: [], ...draft(size) });
  expect(check(limit)).not.toThrow();
  expect(check(limit + 1)).toThrow();
});

test("requests and calls", () => {
  const link = new Link({ send: vi.fn(), buffered: () => 0, close: vi.fn() }, vi.fn());
  const end = vi.fn();
  const open = (query = "") => link.open({ method: "transcript.search", params: { query } }, { value: vi.fn(), end });
  const around = JSON.stringify({ method: "transcript.search", params: { query: "" } }).length;
  for (const over of [0, 1]) open("x".repeat((16 << 20) - around + over));
  several(256, () => open());
  return expect.poll(() => end.mock.calls).toMatchObject([[{ code: "too_large" }], [{ code: "overloaded" }]]);
});

test("keys that are not yet confirmed", () => {
  const keys = new Keystrokes();
  expect([1 << 20, 1].map((size) => keys.add(new Uint8Array(size)))).toEqual([true, false]);
});

test("transfers", () => {
  vi.useFakeTimers();
  const queue = new TransferQueue();
  const add = (direction: Direction) =>
    void queue.add({ direction, name: "", repeatable: false, run: () => new Promise(() => undefined) });
  several(499, (n) => add(n % 2 ? "upload" : "download"));
  expect(queue.full).toBe(false);
  add("upload");
  expect(queue.full).toBe(true);
  const moving = queue.list.getState().filter(({ state }) => state === "moving");
  expect(moving.map(({ direction }) => direction)).toEqual(["download", "upload", "download", "upload"]);
  vi.useRealTimers();
});

test("a download with no file picker", async () => {
  const destination = await chooseDestination("file");
  expect(() => destination?.expect?.(2 ** 31)).not.toThrow();
  expect(() => destination?.expect?.(2 ** 31 + 1)).toThrow();
});

test.each([0, 1])("the cache, with %i too many", async (over) => {
  const cache = new Cache(await Storage.open(), HOST);
  await cache.saveLists({ epoch: "e", conversations: several(1_000 + over, summary), workspaces: [], agents: [] });
  expect((await cache.loadLists())?.conversations).toHaveLength(1_000);
  const records = several(32, (n) => said(n + 1, n + 1, "x".repeat((64 << 10) + (n ? 0 : over))));
  await cache.saveTranscript("c", { epoch: "e", cursor: 32, records });
  expect((await cache.loadTranscript("c"))?.records).toHaveLength(32 - over);
});

test("the list", async () => {
  const peer = new Peer();
  const listing = { ...welcome(), capabilities: ["chat.list"] };
  const dial: Dial = (outcome) => peer.dial({ ...outcome, opened: (link) => outcome.opened(link, listing) });
  const host = new Host(HOST, await Storage.open(), dial, listing);
  const stop = host.overview.start();
  host.connection.connect();
  const [feed, all] = [await peer.next("chat.list"), several(20_001, summary)];
  while (all.length) feed.reply({ reset: false, put: all.splice(0, 200), removed: [], synced: !all.length });
  await expect.poll(() => host.overview.state.getState().conversations?.at(-1)?.id, { timeout: 30_000 }).toBe("19999");
  stop();
  host.connection.disconnect();
}, 60_000);
