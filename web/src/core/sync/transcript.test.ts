// Tests which requests a transcript makes, and when.

import { afterEach, beforeEach, expect, test } from "vitest";
import type { Update } from "../protocol/types";
import { Storage } from "../storage/database";
import "../../testing/browser";
import { HOST, Peer, welcome } from "../../testing/peer";
import { agentRecords, agentRecord } from "../../testing/records";
import { entryOf, extended } from "./entry";
import { Host } from "./host";
import { Transcript } from "./transcript";

let peer: Peer;
let host: Host;
let transcript: Transcript;
let stop: () => void;

beforeEach(async () => {
  peer = new Peer();
  host = new Host(HOST, await Storage.open(), peer.dial, welcome());
  host.connection.connect();
  transcript = new Transcript(host, "c");
  stop = transcript.start();
});
afterEach(() => {
  stop();
  host.connection.disconnect();
});

const texts = () => transcript.view.getState().entries.map(({ record }) => record.text);
const batch = (after: number, revision: number, ...updates: Update[]) => ({
  type: "updates",
  after,
  revision,
  updates,
  live: true,
});

async function open(from: number, to: number) {
  (await peer.next("transcript.page")).reply({ records: agentRecords(from, to), revision: to, last: to });
  return peer.next("transcript.watch");
}

test("the end comes first, and scrolling up joins the fetch under way", async () => {
  await open(11, 20);
  const older = await peer.next("transcript.page");
  expect([texts().length, older.params]).toEqual([10, { conversation: "c", before: 11 }]);
  transcript.show({ from: 5, to: 12 });
  transcript.show({ from: 1, to: 8 });
  older.reply({ records: agentRecords(1, 10), revision: 20, last: 20 });
  await expect.poll(texts).toHaveLength(20);
  peer.expectMethods(["transcript.page", "transcript.watch", "transcript.page"]);
});

test("a batch that does not follow the cursor is not applied, and the feed resumes from the cursor", async () => {
  (await open(1, 2)).reply(batch(3, 4, { type: "delete", order: 1, revision: 4 }));
  expect((await peer.next("transcript.watch")).params).toMatchObject({ after: 2 });
  expect(texts()).toEqual(["Record 1", "Record 2"]);
});

test("a reconnect and a wake both resume from the cursor", async () => {
  (await open(1, 2)).reply(batch(2, 3, { type: "put", record: agentRecord(3, 3) }));
  peer.cut();
  const resumed = await peer.next("transcript.watch");
  resumed.reply(batch(3, 7));
  host.connection.wake();
  expect([resumed.params, (await peer.next("transcript.watch")).params]).toMatchObject([{ after: 3 }, { after: 7 }]);
});

test("a reset, and a new epoch, drop the records and load the end again", async () => {
  (await open(1, 3)).reply({ type: "reset" });
  expect(texts()).toEqual([]);
  await open(1, 2);
  peer.epoch = "second";
  peer.cut();
  expect((await open(1, 1)).params).toMatchObject({ after: 1 });
  expect(texts()).toEqual(["Record 1"]);
});

test("a live reply that a burst has cut catches up by itself", async () => {
  const feed = await open(1, 1);
  feed.reply(batch(1, 2, { type: "append", order: 1, follows: 1, revision: 2, offset: 8, text: "a", length: 11 }));
  const rest = await peer.next("transcript.text");
  feed.reply(batch(2, 3, { type: "append", order: 1, follows: 2, revision: 3, offset: 11, text: "d", length: 12 }));
  rest.reply({ text: "bc", length: 11 });
  await expect.poll(texts).toEqual(["Record 1abcd"]);
});

test.each([
  ["3,000 records", 3_000, "x"],
  ["16 MiB", 256, "x".repeat(64 << 10)],
])("%s stay in memory, and what one more pushes out is fetched again", { timeout: 60_000 }, async (_, count, text) => {
  (await peer.next("transcript.page")).reply({ records: [], revision: 0, last: 0 });
  const feed = await peer.next("transcript.watch");
  const put = (n: number, text: string) =>
    feed.reply(batch(n - 1, n, { type: "put", record: agentRecord(n, n, text) }));
  const held = () => [transcript.view.getState().first, texts().length];
  for (let n = 1; n <= count; n++) put(n, text);
  expect(held()).toEqual([1, count]);
  put(count + 1, "x");
  expect(held()).toEqual([2, count]);
  transcript.show({ from: 1, to: 5 });
  expect((await peer.next("transcript.page")).params).toEqual({ conversation: "c", before: 2 });
});

test.each([
  [(8 << 20) - 1, 8 << 20],
  [8 << 20, 8 << 20],
])("a text of %i bytes that grows by one is held as %i", (before, after) => {
  const grown = extended(entryOf(agentRecord(1, 1, "x".repeat(before))), "text", before, "y");
  expect([grown.held.text, grown.record.text.length]).toEqual([after, after]);
});
