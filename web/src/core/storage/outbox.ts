// Stores messages until the host confirms that it has accepted them. All tabs share this store.

import { is } from "valibot";
import type { ConversationId, Key } from "../protocol/types";
import { StorageError, type Storage } from "./database";
import { BLANK, joined, NEW_CONVERSATION } from "./drafts";
import { takeComments } from "./reviews";
import type { ReviewComment } from "./reviewShapes";
import { draft, outgoing, type Outgoing } from "./shapes";

const MAX_OUTGOING = 100;
const DURABLY = { durability: "strict" } as const;

const urgency = ({ withdrawn, ahead = 0 }: Outgoing) => (withdrawn ? Number.MAX_SAFE_INTEGER : ahead);

const draftKey = ({ host, start, conversation }: Omit<Outgoing, "place">): [Key, ConversationId] => [
  host,
  start ? NEW_CONVERSATION : conversation,
];

/** Lists a host's messages in the order in which they are sent. */
export async function listOutgoing(storage: Storage, host: Key): Promise<Outgoing[]> {
  const rows = await storage.database.getAll("outbox");
  return rows
    .filter((row) => storage.readable(outgoing, row, "message"))
    .filter((row) => row.host === host)
    .sort((a, b) => urgency(b) - urgency(a));
}

/** Adds the message and deletes its draft or `comments` in one transaction, so the text is always in one place. */
export async function addOutgoing(
  { database }: Storage,
  message: Omit<Outgoing, "place">,
  fromDraft: boolean,
  comments: ReviewComment[] = [],
) {
  const transaction = await database.transaction(["outbox", "drafts"], "readwrite", DURABLY);
  const write = async () => {
    if ((await transaction.objectStore("outbox").count()) >= MAX_OUTGOING) throw new StorageError("outbox_full");
    const drafts = transaction.objectStore("drafts");
    await takeComments(drafts, message.host, comments);
    await transaction.objectStore("outbox").add(message);
    const saved = fromDraft && (await drafts.get(draftKey(message)));
    // Keep a draft with different text: it was typed after sending, or in another tab.
    if (is(draft, saved) && saved.text === message.text) await drafts.delete(draftKey(message));
  };
  await Promise.all([write(), transaction.done]);
}

/**
 * Atomically updates the stored message, which another tab may have changed. `revise` returns `null` to
 * delete it. With `toDraft`, the message also joins its draft, so that a reload cannot lose the text. Returns the
 * message as it was before, or `undefined` if it was already gone.
 */
export async function reviseOutgoing(
  storage: Storage,
  place: number,
  revise: (saved: Outgoing) => Outgoing | null,
  toDraft = false,
) {
  const transaction = await storage.database.transaction(["outbox", "drafts"], "readwrite", DURABLY);
  const store = transaction.objectStore("outbox");
  const drafts = transaction.objectStore("drafts");
  const write = async () => {
    const saved = await store.get(place);
    if (saved === undefined || !storage.readable(outgoing, saved, "message")) return undefined;
    const revised = revise(saved);
    await (revised ? store.put(revised) : store.delete(place));
    const typed = toDraft && !saved.withdrawn && ((await drafts.get(draftKey(saved))) ?? BLANK);
    if (is(draft, typed)) await drafts.put(joined(saved, typed), draftKey(saved));
    return saved;
  };
  return (await Promise.all([write(), transaction.done]))[0];
}
