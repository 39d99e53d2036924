// Stores the composer's unsent text, one draft for each conversation, and the files attached to it.

import { is } from "valibot";
import type { ConversationId, Key } from "../protocol/types";
import { StorageError, type Storage } from "./database";
import * as shapes from "./shapes";

export const BLANK: shapes.Draft = { text: "", mentions: [], attachments: [] };

/** Takes the place of a conversation's id for the draft on the New screen. */
export const NEW_CONVERSATION: ConversationId = "00000000-0000-0000-0000-000000000000";

export const isBlank = ({ text, attachments }: shapes.Draft) => !text.trim() && !attachments.length;

export function joined(first: shapes.Draft, second: shapes.Draft): shapes.Draft {
  return {
    text: [first.text, second.text].filter(Boolean).join("\n\n"),
    mentions: [...new Set([...first.mentions, ...second.mentions])],
    attachments: [...first.attachments, ...second.attachments],
    at: first.at ?? second.at,
  };
}

/** Returns `undefined` if the stored draft is unreadable. The caller must then not overwrite it. */
export async function loadDraft(storage: Storage, host: Key, conversation: ConversationId) {
  const saved = (await storage.database.get("drafts", [host, conversation])) ?? BLANK;
  return storage.readable(shapes.draft, saved, "draft") ? saved : undefined;
}

/** Returns the draft that it replaced. */
export async function saveDraft({ database }: Storage, host: Key, conversation: ConversationId, draft: shapes.Draft) {
  const transaction = await database.transaction("drafts", "readwrite");
  const { store, done } = transaction;
  const read = store.get([host, conversation]);
  const write = isBlank(draft) ? store.delete([host, conversation]) : store.put(draft, [host, conversation]);
  // Commit explicitly. An automatic commit waits for the page, which may be closing.
  transaction.commit();
  const [replaced] = await Promise.all([read, write, done]);
  return is(shapes.draft, replaced) ? replaced : BLANK;
}

/** Moves the New screen's draft to another host, and adds it to any that is there. */
export async function moveNewDraft(storage: Storage, from: Key, to: Key): Promise<void> {
  const { store, done } = await storage.database.transaction("drafts", "readwrite");
  const move = async () => {
    const moved = (await store.get([from, NEW_CONVERSATION])) ?? BLANK;
    const there = (await store.get([to, NEW_CONVERSATION])) ?? BLANK;
    if (!storage.readable(shapes.draft, moved, "draft") || !storage.readable(shapes.draft, there, "draft")) return;
    if (isBlank(moved)) return;
    await store.put(joined(moved, there), [to, NEW_CONVERSATION]);
    await store.delete([from, NEW_CONVERSATION]);
  };
  await Promise.all([move(), done]);
}

/** Stores bytes, not a Blob: a picked file may be deleted later, and private windows cannot store Blobs. */
export async function saveFile({ database }: Storage, id: string, bytes: ArrayBuffer): Promise<void> {
  await database.put("files", bytes, id);
}

export async function loadFile({ database }: Storage, id: string): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = await database.get("files", id);
  if (!(bytes instanceof ArrayBuffer)) throw new StorageError("unreadable");
  return new Uint8Array(bytes);
}

export async function dropFiles({ database }: Storage, files: shapes.ChosenFile[]): Promise<void> {
  const ids = files.flatMap(({ id, other }) => (other ? [id, other.id] : [id]));
  await Promise.all(ids.map((id) => database.delete("files", id)));
}
