// Tests the Files panel at the limits in docs/limits.md, and one past them.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { FileEntry } from "../../core/protocol/types";
import { Storage } from "../../core/storage/database";
import "../../testing/browser";
import { HOST, Peer, flushTasks } from "../../testing/peer";
import { Connection } from "../../core/tunnel/connection";
import { Edits } from "./edits";
import { Folder } from "./folder";
import { OpenFile } from "./openFile";
import { hasRendering, isPicture } from "./Preview";

const AT = { workspace: "w", path: "p" };
const ENTRY: FileEntry = { name: "", kind: "file", link: false, size: 0, modified: null, version: null };

let peer: Peer;
let connection: Connection;

beforeEach(() => {
  vi.stubGlobal("sessionStorage", { getItem: () => null });
  peer = new Peer();
  connection = new Connection(peer.dial);
  connection.connect();
});
afterEach(() => connection.disconnect());

/** Opens a folder of `total` entries, and scrolls until no more are fetched. */
async function scrolled(total: number) {
  peer.serve("file.list", ({ after }) => {
    const to = Math.min(Number(after) + 500, total);
    return { entries: Array<FileEntry>(to - Number(after)).fill(ENTRY), next: to < total ? String(to) : null, total };
  });
  const folder = new Folder(connection, AT);
  folder.refresh(true);
  for (let asked = -1; asked < peer.calls.length; await flushTasks()) {
    asked = peer.calls.length;
    folder.more();
  }
  return folder;
}

test.each([200_000, 200_001])("of a folder of %i entries, 200,000 are listed", { timeout: 60_000 }, async (total) => {
  const { entries, next } = (await scrolled(total)).state.getState();
  expect([entries?.length, next !== null]).toEqual([200_000, total > 200_000]);
});

test.each([
  [2_000, true],
  [2_001, false],
])("a list of %i entries is refreshed when it may be stale: %s", async (total, again) => {
  const folder = await scrolled(total);
  const before = peer.calls.length;
  folder.refresh(false);
  await flushTasks();
  expect(peer.calls.length > before).toBe(again);
});

test.each([
  [256 << 10, [1, 2, 3, 3, 3]],
  [(256 << 10) + 1, [1, 1, 1, 2, 2]],
])("a file of %i bytes that changes twice and then stays the same is read %j times", async (size, expected) => {
  const file = new OpenFile(connection, new Edits({ key: HOST, storage: await Storage.open() }, "w"), AT);
  peer.serve("file.read", () => ({ kind: "binary", size }));
  const reads = [];
  for (const version of ["first", "second", "third", "third", "third"]) {
    peer.serve("file.stat", () => ({ ...ENTRY, size, version }));
    if (reads.length) file.poll();
    else file.refresh();
    await flushTasks();
    reads.push(peer.calls.filter(({ method }) => method === "file.read").length);
    const { version: shown, newer } = file.state.getState();
    expect(newer ?? shown).toBe(version);
  }
  expect(reads).toEqual(expected);
});

test("an image is previewed up to 20 MiB", () => {
  expect([0, 1].map((over) => isPicture("a.png", (20 << 20) + over))).toEqual([true, false]);
});

test.each(["a.md", "a.svg"])("%s is previewed up to 512 Ki characters", (path) => {
  expect([0, 1].map((over) => hasRendering(path, "é".repeat((512 << 10) + over)))).toEqual([true, false]);
});
