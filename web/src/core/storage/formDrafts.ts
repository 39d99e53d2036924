// Stores text typed into an ask's card, or into the editor of a queued message.

import type { Key } from "../protocol/types";
import { under, type Storage } from "./database";
import { BLANK, joined } from "./drafts";
import * as shapes from "./shapes";

/** Form drafts share the `drafts` store with the composer's drafts, whose keys have only two parts. */
const keyOf = (host: Key, id: string): [Key, "form", string] => [host, "form", id];

export async function listFormDrafts(storage: Storage, host: Key): Promise<shapes.FormDraft[]> {
  const rows = await storage.database.getAll("drafts", under(host, "form"));
  return rows.filter((row) => storage.readable(shapes.formDraft, row, "draft"));
}

export async function loadFormDraft(storage: Storage, host: Key, id: string): Promise<shapes.FormDraft | undefined> {
  const row = await storage.database.get("drafts", keyOf(host, id));
  return row !== undefined && storage.readable(shapes.formDraft, row, "draft") ? row : undefined;
}

/** Saves `draft` or, without one, deletes the stored draft. */
export async function saveFormDraft({ database }: Storage, host: Key, id: string, draft?: shapes.FormDraft) {
  const transaction = await database.transaction("drafts", "readwrite");
  const write = draft ? transaction.store.put(draft, keyOf(host, id)) : transaction.store.delete(keyOf(host, id));
  // Commit explicitly. An automatic commit waits for the page, which may be closing.
  transaction.commit();
  await Promise.all([write, transaction.done]);
}

/** Moves a form's text to its conversation's draft. If several tabs try, one does it and returns true. */
export async function moveToComposer(storage: Storage, host: Key, id: string): Promise<boolean> {
  const { store, done } = await storage.database.transaction("drafts", "readwrite");
  const move = async () => {
    const form = await store.get(keyOf(host, id));
    if (form === undefined || !storage.readable(shapes.formDraft, form, "draft")) return false;
    const draft = (await store.get([host, form.conversation])) ?? BLANK;
    if (!storage.readable(shapes.draft, draft, "draft")) return false;
    await store.put(joined(draft, { ...BLANK, text: form.text }), [host, form.conversation]);
    await store.delete(keyOf(host, id));
    return true;
  };
  return (await Promise.all([move(), done]))[0];
}
