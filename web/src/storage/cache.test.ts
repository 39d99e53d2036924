// The cached records and the range that describes them.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import "../testing/browser";
import { HOST } from "../testing/peer";
import { run, said } from "../testing/records";
import { Cache, MAX_CACHED_RECORD, MAX_CACHED_RECORDS, MAX_CACHED_TRANSCRIPTS } from "./cache";
import { Storage } from "./database";

let storage: Storage;
let cache: Cache;
const save = (cursor: number, records = run(1, cursor), id = "c") =>
  cache.saveTranscript(id, { epoch: "e", cursor, records });

beforeEach(async () => {
  storage = await Storage.open();
  cache = new Cache(storage, HOST);
});
afterEach(() => void vi.restoreAllMocks());

test("records outside the new range go with the old one", async () => {
  await save(10);
  await save(12, run(6, 12));
  expect(await cache.loadTranscript("c")).toMatchObject({ cursor: 12, first: 6, last: 12, records: run(6, 12) });
});

test("a tab that is behind does not undo another's save", async () => {
  await save(10);
  await save(5);
  expect(await cache.loadTranscript("c")).toMatchObject({ cursor: 10, records: run(1, 10) });
});

test("a save that dies halfway leaves the previous one whole", async () => {
  await save(3);
  const put = vi.spyOn(IDBObjectStore.prototype, "put");
  put.mockImplementationOnce(function (this: IDBObjectStore, value, key) {
    const request = this.put(value, key);
    request.addEventListener("success", () => this.transaction.abort());
    return request;
  });
  await expect(save(9, run(2, 9))).rejects.toThrow();
  expect(await cache.loadTranscript("c")).toMatchObject({ cursor: 3, records: run(1, 3) });
});

test("a growing reply rewrites one record, of bounded size", async () => {
  await save(50);
  const put = vi.spyOn(IDBObjectStore.prototype, "put");
  const long = said(50, 51, "x".repeat(4 << 20));
  await save(51, [...run(1, 49), long]);
  expect(put).toHaveBeenCalledTimes(2);
  expect((await cache.loadTranscript("c"))?.records.at(-1)).toEqual({ ...long, text: "x".repeat(MAX_CACHED_RECORD) });
});

test("only so many records and conversations are kept", async () => {
  await save(MAX_CACHED_RECORDS + 5);
  expect((await cache.loadTranscript("c"))?.records[0]?.order).toBe(6);
  for (let n = 0; n < MAX_CACHED_TRANSCRIPTS; n++) await save(1, run(1, 1), `other ${n}`);
  await storage.database.delete("records", IDBKeyRange.bound([HOST, "c"], [HOST, "c", []]));
  await cache.prune(() => true);
  expect(await storage.database.count("ranges")).toBe(MAX_CACHED_TRANSCRIPTS);
});

test("a damaged transcript is reported, and neither saved over nor pruned", async () => {
  await save(3);
  await storage.database.put("records", "odd", [HOST, "c", 2]);
  expect(await cache.loadTranscript("c")).toBeUndefined();
  await save(4, run(3, 4));
  await cache.prune(() => false);
  expect(storage.troubles.getState()).toEqual(["cache"]);
  expect(await storage.database.getAll("records")).toEqual([said(1, 1), "odd", said(3, 3)]);
});
