// Tests the cache of transcripts and lists.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import "../../testing/browser";
import { HOST, welcome } from "../../testing/peer";
import { agentRecords, agentRecord } from "../../testing/records";
import type { TranscriptRecord } from "../protocol/types";
import { Cache } from "./cache";
import { Storage } from "./database";
import { endAccess } from "./endAccess";
import { rememberHost } from "./identity";

let storage: Storage;
let cache: Cache;
const save = (cursor: number, records = agentRecords(1, cursor), id = "c") =>
  cache.saveTranscript(id, { epoch: "e", cursor, records });

beforeEach(async () => {
  storage = await Storage.open();
  cache = new Cache(storage, HOST);
});
afterEach(() => void vi.restoreAllMocks());

test("saving a new range deletes the records outside it", async () => {
  await save(10);
  await save(12, agentRecords(6, 12));
  expect(await cache.loadTranscript("c")).toMatchObject({
    cursor: 12,
    first: 6,
    last: 12,
    records: agentRecords(6, 12),
  });
});

test("a record of every kind is read back", async () => {
  const head = (order: number) => ({
    id: `r${order}`,
    order,
    revision: order,
    turn: 1,
    time: "",
    text: "a",
    length: 1,
  });
  const attachment = { id: "a", name: "chart.png", mime: "image/png", size: 3 };
  // With this type, a new kind fails the type check until it has an example here.
  const examples: { [K in TranscriptRecord["kind"]]: Extract<TranscriptRecord, { kind: K }> } = {
    user: { ...head(1), kind: "user", message: "m", attachments: [attachment], mentions: ["a.txt"] },
    agent: { ...head(2), kind: "agent", agent_message: "reply" },
    thought: { ...head(3), kind: "thought" },
    tool: {
      ...head(4),
      kind: "tool",
      title: "Read",
      tool: "read",
      status: "completed",
      input: "",
      input_length: 0,
      diff: false,
    },
    plan: { ...head(5), kind: "plan", steps: [{ text: "Look", status: "pending" }] },
    answer: { ...head(6), kind: "answer", title: "Run", verdict: "allowed" },
    notice: { ...head(7), kind: "notice", reason: "context_cleared" },
    file: { ...head(8), kind: "file", attachment },
    deleted: { ...head(9), kind: "deleted" },
  };
  const records = Object.values(examples);
  await save(records.length, records);
  expect((await cache.loadTranscript("c"))?.records).toEqual(records);
  expect(storage.warnings.getState()).toEqual([]);
});

test("lists are read back with every field, as the first release stored them", async () => {
  const summary = { id: "c", workspace: "w", agent: "a", title: "Tides", state: "idle", active: "", parent: null };
  const conversations = [{ ...summary, queued: 0, blocked: 0, unread: false, archived: false }];
  const workspaces = [
    { id: "w", connection: null, path: "/w", name: "w", worktree: null },
    { id: "x", connection: "far", path: "/x", name: "x", worktree: { parent: "w", branch: "b", base: "main" } },
  ];
  const lists = { epoch: "e", conversations, workspaces, agents: [] };
  await storage.database.put("lists", lists, HOST);
  expect(await cache.loadLists()).toEqual(lists);
});

test("once access has ended, no tab caches the host until it is let in again", async () => {
  const saveAll = async () => {
    await save(3);
    await cache.saveLists({ epoch: "e", conversations: [], workspaces: [], agents: [] });
    return [await storage.database.count("records"), await storage.database.count("lists")];
  };
  await rememberHost(storage, HOST, welcome(), { hub: null });
  await saveAll();
  await endAccess(storage, HOST);
  expect(await saveAll()).toEqual([0, 0]);
  await rememberHost(storage, HOST, welcome(), { hub: null });
  expect(await saveAll()).toEqual([3, 1]);
});

test("a tab that is behind does not undo another's save", async () => {
  await save(10);
  await save(5);
  expect(await cache.loadTranscript("c")).toMatchObject({ cursor: 10, records: agentRecords(1, 10) });
});

test("a save that dies halfway leaves the previous one whole", async () => {
  await save(3);
  const put = vi.spyOn(IDBObjectStore.prototype, "put");
  put.mockImplementationOnce(function (this: IDBObjectStore, value, key) {
    const request = this.put(value, key);
    request.addEventListener("success", () => this.transaction.abort());
    return request;
  });
  await expect(save(9, agentRecords(2, 9))).rejects.toThrow();
  expect(await cache.loadTranscript("c")).toMatchObject({ cursor: 3, records: agentRecords(1, 3) });
});

test("a growing reply rewrites one record, of bounded size", async () => {
  await save(50);
  const put = vi.spyOn(IDBObjectStore.prototype, "put");
  const long = agentRecord(50, 51, "x".repeat(4 << 20));
  await save(51, [...agentRecords(1, 49), long]);
  expect(put).toHaveBeenCalledTimes(2);
  expect((await cache.loadTranscript("c"))?.records.at(-1)).toEqual({ ...long, text: "x".repeat(96 << 10) });
});

test("a record is kept whole up to 96 Ki characters", async () => {
  await save(2, [agentRecord(1, 1, "x".repeat(96 << 10)), agentRecord(2, 2, "x".repeat((96 << 10) + 1))]);
  expect((await cache.loadTranscript("c"))?.records.map(({ text }) => text.length)).toEqual([96 << 10, 96 << 10]);
});

test.each([1_000, 1_001])("of %i records, the last 1,000 are kept", { timeout: 60_000 }, async (count) => {
  await save(count);
  expect(await cache.loadTranscript("c")).toMatchObject({ first: count - 999, last: count });
});

test("the 51st transcript takes the place of the least recently saved", { timeout: 60_000 }, async () => {
  const saveAt = (time: number, id: string) => {
    vi.spyOn(Date, "now").mockReturnValue(time);
    return save(1, agentRecords(1, 1), id);
  };
  const counts = () => Promise.all([storage.database.count("ranges"), storage.database.count("records")]);
  for (let n = 1; n <= 50; n++) await saveAt(n, `c${n}`);
  expect(await counts()).toEqual([50, 50]);
  await saveAt(51, "c1");
  await saveAt(52, "c51");
  expect([await counts(), await cache.loadTranscript("c2")]).toEqual([[50, 50], undefined]);
});

test("a damaged transcript is reported, and neither saved over nor pruned", async () => {
  await save(3);
  await storage.database.put("records", "odd", [HOST, "c", 2]);
  expect(await cache.loadTranscript("c")).toBeUndefined();
  await save(4, agentRecords(3, 4));
  await cache.prune(() => false);
  expect(storage.warnings.getState()).toEqual(["cache"]);
  expect(await storage.database.getAll("records")).toEqual([agentRecord(1, 1), "odd", agentRecord(3, 3)]);
});
