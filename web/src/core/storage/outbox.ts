// Messages that the host has not yet been seen to accept. Every tab shares them.

import { is } from "valibot";
import type { Key } from "../protocol/types";
import { StorageError, type Storage } from "./database";
import { draft, outgoing, type Outgoing } from "./shapes";

const MAX_OUTGOING = 100;
const DURABLY = { durability: "strict" } as const;

export async function listOutgoing(storage: Storage, host: Key): Promise<Outgoing[]> {
  const rows = await storage.database.getAll("outbox");
  return rows.filter((row) => storage.readable(outgoing, row, "message")).filter((row) => row.host === host);
}

/** A draft goes in the transaction that makes it a message, so its text is in exactly one place. */
export async function addOutgoing({ database }: Storage, message: Omit<Outgoing, "place">, fromDraft: boolean) {
  const transaction = await database.transaction(["outbox", "drafts"], "readwrite", DURABLY);
  const write = async () => {
    if ((await transaction.objectStore("outbox").count()) >= MAX_OUTGOING) throw new StorageError("outbox_full");
    await transaction.objectStore("outbox").add(message);
    const drafts = transaction.objectStore("drafts");
    const saved = fromDraft && (await drafts.get([message.host, message.conversation]));
    // Any other text was typed since, or in another tab.
    if (is(draft, saved) && saved.text === message.text) await drafts.delete([message.host, message.conversation]);
  };
  await Promise.all([write(), transaction.done]);
}

/**
 * Changes a message as it stands now, whatever another tab has done to it. `null` removes it.
 * Returns it as it stood, or nothing if it was gone.
 */
export async function reviseOutgoing(storage: Storage, place: number, revise: (saved: Outgoing) => Outgoing | null) {
  const { store, done } = await storage.database.transaction("outbox", "readwrite", DURABLY);
  const write = async () => {
    const saved = await store.get(place);
    if (saved === undefined || !storage.readable(outgoing, saved, "message")) return undefined;
    const revised = revise(saved);
    await (revised ? store.put(revised) : store.delete(place));
    return saved;
  };
  return (await Promise.all([write(), done]))[0];
}
