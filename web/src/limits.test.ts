// Tests the client's logic at each limit in docs/limits.md, and one past it.

import { expect, onTestFinished, test, vi } from "vitest";
import { createStore } from "zustand/vanilla";
import "./testing/browser";
import type { Summary } from "./core/protocol/types";
import { encode } from "./core/protocol/utf8";
import { Cache } from "./core/storage/cache";
import { Storage } from "./core/storage/database";
import type { Draft } from "./core/storage/shapes";
import type { DraftEditor } from "./core/sync/draft";
import type { Entry } from "./core/sync/entry";
import { Host } from "./core/sync/host";
import type { Transcript } from "./core/sync/transcript";
import type { Dial } from "./core/tunnel/dial";
import { frame } from "./core/tunnel/frame";
import type { Connection } from "./core/tunnel/connection";
import { Link, type Listener } from "./core/tunnel/link";
import { Keyboard } from "./features/browser/keyboard";
import { Keys } from "./features/browser/keys";
import { attachAll, checkSendable } from "./features/composer/checks";
import { exportTranscript } from "./features/conversation/export";
import { Pieces } from "./features/markdown/pieces";
import { Keystrokes } from "./features/terminal/keystrokes";
import { fetchWhole } from "./features/transcript/fullText";
import { TransferQueue, type Direction } from "./features/transfers/queue";
import { chooseDestination } from "./features/transfers/sinks";
import { HOST, Peer, welcome } from "./testing/peer";
import { agentRecord } from "./testing/records";
import { several } from "./testing/several";
import { download } from "./ui/download";

vi.mock("./ui/download");
vi.setConfig({ testTimeout: 60_000 });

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

test("an attachment's size", async () => {
  const files = [0, 1].map((over) => new File([new Uint8Array((10 << 20) + over)], `over-${over}`));
  const editor = { draft: { getState: () => ({ attachments: [] }) }, attach: vi.fn<DraftEditor["attach"]>() };
  await expect(attachAll(editor as unknown as DraftEditor, files)).rejects.toThrow("over-1");
  expect(editor.attach.mock.calls.map(([file]) => file.name)).toEqual(["over-0"]);
});

test.each([0, 1])("a holder's text, %i over", (over) => {
  const page = { send: vi.fn(), tooLong: vi.fn() };
  new Keyboard(page, new Keys(() => false, false)).paste("😀".repeat(10_000 + over));
  expect([page.send.mock.calls.length, page.tooLong.mock.calls.length]).toEqual([1 - over, over]);
});

test.each([0, 1])("a block of Markdown, %i over", (over) => {
  expect(new Pieces().of("x".repeat((16 << 10) + over))).toHaveLength(1 + over);
});

test.each([0, 1])("a text that is copied, %i over", async (over) => {
  const transcript = { wholeText: () => Promise.resolve("whole") } as unknown as Transcript;
  const entry = { record: { length: (64 << 20) + over } } as Entry;
  expect(await fetchWhole(transcript, entry).catch((error: unknown) => error)).toEqual(
    over ? expect.objectContaining({ code: "too_large" }) : "whole",
  );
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

test("a reply", () => {
  const link = new Link({ send: vi.fn(), buffered: () => 0, close: vi.fn() }, vi.fn());
  const piece = encode("x".repeat(32 << 10));
  const lengths = [] as number[];
  const listener = { value: (text: string) => lengths.push(text.length), end: vi.fn() };
  link.open({ method: "transcript.export", params: { conversation: "c" } }, listener);
  const reply = (length: number) => () => {
    link.receive(frame("data", 1, encode('{"ok":"')));
    for (let left = length - '{"ok":""}'.length; left > 0; left -= piece.length) {
      link.receive(frame("data", 1, piece.subarray(0, left)));
    }
    link.receive(frame("last", 1, encode('"}')));
  };
  expect(reply(64 << 20)).not.toThrow();
  expect(reply((64 << 20) + 1)).toThrow(expect.objectContaining({ code: "too_large" }));
  expect(lengths).toEqual([(64 << 20) - 9]);
});

test("an export", async () => {
  const sizes: number[] = [];
  vi.mocked(download).mockImplementation((_, parts) => sizes.push(new Blob(parts).size));
  // Until it is reset, the mock holds on to every part.
  onTestFinished(() => void vi.mocked(download).mockReset());
  const exported = (last: string) => {
    const open = (_: unknown, listener: Listener<string>) => {
      setImmediate(() => {
        for (const piece of [...Array<string>(256).fill("x".repeat(1 << 20)), last]) listener.value(piece);
        listener.end();
      });
      return vi.fn();
    };
    const state = createStore(() => ({ link: { open } }));
    return exportTranscript({ state } as unknown as Connection, summary(0));
  };
  await expect(exported("x")).rejects.toMatchObject({ code: "too_large" });
  await exported("");
  expect(sizes).toEqual([256 << 20]);
});

test("keys that are not yet confirmed", () => {
  const keys = new Keystrokes();
  expect([1 << 20, 1].map((size) => keys.add(new Uint8Array(size)))).toEqual([true, false]);
});

test("transfers", () => {
  vi.useFakeTimers();
  const queue = new TransferQueue();
  const add = (direction: Direction) =>
    void queue.add({ direction, name: "", run: () => new Promise(() => undefined) });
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
  const records = several(32, (n) => agentRecord(n + 1, n + 1, "x".repeat((64 << 10) + (n ? 0 : over))));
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
  const feed = await peer.next("chat.list");
  const all = several(20_001, summary);
  while (all.length) feed.reply({ reset: false, put: all.splice(0, 200), removed: [], synced: !all.length });
  await expect.poll(() => host.overview.state.getState().conversations?.at(-1)?.id, { timeout: 30_000 }).toBe("19999");
  stop();
  host.connection.disconnect();
});
