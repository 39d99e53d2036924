// Stores review comments that have not been sent, and the marks of what has been reviewed.
// Both share the `drafts` store with the composer's drafts, whose keys have only two parts.

import { is } from "valibot";
import type { Key } from "../protocol/types";
import { StorageError, under, type Storage } from "./database";
import { hasEnded, marksKey } from "./endAccess";
import * as shapes from "./reviewShapes";

export const NO_MARKS: shapes.ReviewMarks = { viewed: [], reviewed: [] };

type CommentKey = [Key, "comment", string];
const keyOf = (host: Key, id: string): CommentKey => [host, "comment", id];

export async function loadReviews(storage: Storage, host: Key) {
  const { store } = await storage.database.transaction("drafts");
  const [rows, marks] = await Promise.all([store.getAll(under(host, "comment")), store.get(marksKey(host))]);
  return {
    comments: rows.filter((row) => storage.readable(shapes.reviewComment, row, "draft")),
    marks: is(shapes.reviewMarks, marks) ? marks : NO_MARKS,
  };
}

/** Saves `comment` or, without one, deletes the stored comment. */
export async function saveComment({ database }: Storage, host: Key, id: string, comment?: shapes.ReviewComment) {
  const transaction = await database.transaction("drafts", "readwrite");
  const write = comment ? transaction.store.put(comment, keyOf(host, id)) : transaction.store.delete(keyOf(host, id));
  // Commit explicitly. An automatic commit waits for the page, which may be closing.
  transaction.commit();
  await Promise.all([write, transaction.done]);
}

interface CommentStore {
  get(key: CommentKey): Promise<unknown>;
  delete(key: CommentKey): Promise<void>;
}

/** Deletes comments in the transaction that sends them. Fails first if another tab has sent or edited one. */
export async function takeComments(store: CommentStore, host: Key, comments: shapes.ReviewComment[]): Promise<void> {
  for (const { id, text } of comments) {
    const saved = await store.get(keyOf(host, id));
    if (!is(shapes.reviewComment, saved) || saved.text !== text) throw new StorageError("comments_changed");
  }
  for (const { id } of comments) await store.delete(keyOf(host, id));
}

/** Atomically updates the marks, which another tab may have changed. */
export async function reviseMarks(
  { database }: Storage,
  host: Key,
  revise: (marks: shapes.ReviewMarks) => shapes.ReviewMarks,
): Promise<void> {
  const transaction = await database.transaction(["hosts", "drafts"], "readwrite");
  const write = async () => {
    if (hasEnded(await transaction.objectStore("hosts").get(host))) return;
    const drafts = transaction.objectStore("drafts");
    const saved = await drafts.get(marksKey(host));
    await drafts.put(revise(is(shapes.reviewMarks, saved) ? saved : NO_MARKS), marksKey(host));
  };
  await Promise.all([write(), transaction.done]);
}
