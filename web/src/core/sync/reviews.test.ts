// Tests that review comments are never lost or sent twice, and that marks are bounded and erased.

import { expect, onTestFinished, test } from "vitest";
import { Storage } from "../storage/database";
import { endAccess } from "../storage/endAccess";
import { listOutgoing } from "../storage/outbox";
import { loadReviews, reviseMarks } from "../storage/reviews";
import type { ReviewComment } from "../storage/reviewShapes";
import "../../testing/browser";
import { HOST, Peer, welcome } from "../../testing/peer";
import { Host } from "./host";

async function openTab() {
  const { reviews, storage } = new Host(HOST, await Storage.open(), new Peer().dial, welcome());
  onTestFinished(reviews.start());
  const state = () => reviews.state.getState();
  await expect.poll(() => state().loaded).toBe(true);
  return { reviews, storage, state };
}

const comment = (id: string, text: string, conversation = "c"): ReviewComment => ({
  id,
  conversation,
  path: "a.rs",
  place: "1",
  quoted: "a.rs:1\n",
  anchor: { removed: false, number: 1, text: "one", rows: 1 },
  text,
});

test("two tabs that send the same comments make one message, and a later comment stays", async () => {
  const [first, second] = [await openTab(), await openTab()];
  first.reviews.save(comment("1", "Why?"));
  await expect.poll(() => second.state().comments).toHaveLength(1);
  const { comments } = second.state();
  first.reviews.save(comment("2", "Later"));
  const sends = await Promise.allSettled([first, second].map(({ reviews }) => reviews.send("c", comments, "Why?")));
  expect(sends.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect(await listOutgoing(first.storage, HOST)).toMatchObject([{ conversation: "c", text: "Why?" }]);
  for (const tab of [first, second]) await expect.poll(() => tab.state().comments).toMatchObject([{ id: "2" }]);
});

test("a comment that was edited after the message was made is not sent or lost", async () => {
  const { reviews, storage, state } = await openTab();
  reviews.save(comment("1", "Why? And how?"));
  await expect(reviews.send("c", [comment("1", "Why?")], "Why?")).rejects.toThrow("comments_changed");
  expect(await listOutgoing(storage, HOST)).toEqual([]);
  expect(state().comments).toMatchObject([{ text: "Why? And how?" }]);
});

test("the latest 2,000 marks are kept, and they end with the access while comments stay", async () => {
  const { reviews, storage } = await openTab();
  const saved = () => loadReviews(storage, HOST);
  await reviseMarks(storage, HOST, (marks) => ({ ...marks, viewed: Array.from({ length: 1_999 }, (_, n) => `${n}`) }));
  reviews.setViewed("at the limit", true);
  expect((await saved()).marks.viewed[0]).toBe("0");
  reviews.setViewed("past it", true);
  expect((await saved()).marks.viewed[0]).toBe("1");

  reviews.save(comment("1", "Kept"));
  reviews.save(comment("2", "Deleted with its conversation", "gone"));
  reviews.setReviewed({ conversation: "gone", turn: 3 });
  reviews.forget("gone");
  expect((await saved()).marks.reviewed).toEqual([]);
  await endAccess(storage, HOST);
  expect(await saved()).toMatchObject({ comments: [{ text: "Kept" }], marks: { viewed: [] } });
});
