// Cleans up when this browser's access to a host ends. Cached copies of the host's data are erased.
// Typed text is kept, but unsent messages are held until the user sends them again.

import { is } from "valibot";
import type { ConversationId, Key } from "../protocol/types";
import { under, type Storage } from "./database";
import * as shapes from "./shapes";
import { forgetVisit } from "./visits";

/** Where the `drafts` store has the marks of what has been reviewed. They name the host's files. */
export const marksKey = (host: Key): [Key, "review", string] => [host, "review", "marks"];

/** Runs in one transaction. It marks the host as ended, so that no tab caches it until access returns. */
export async function endAccess({ database }: Storage, key: Key): Promise<void> {
  forgetVisit(key);
  const transaction = await database.transaction(
    ["hosts", "lists", "ranges", "records", "outbox", "drafts"],
    "readwrite",
    {
      durability: "strict",
    },
  );
  const mark = async () => {
    const hosts = transaction.objectStore("hosts");
    const known = await hosts.get(key);
    if (is(shapes.knownHost, known)) await hosts.put({ ...known, ended: true }, key);
  };
  const hold = async () => {
    const outbox = transaction.objectStore("outbox");
    for (const message of await outbox.getAll()) {
      if (!is(shapes.outgoing, message) || message.host !== key) continue;
      // Skip messages that already wait for the user. One held as "behind" would be sent automatically.
      if (message.held && message.held.code !== "behind") continue;
      await outbox.put({ ...message, held: { code: "access", message: "" } });
    }
  };
  await Promise.all([
    mark(),
    hold(),
    transaction.objectStore("lists").delete(key),
    transaction.objectStore("lists").delete(under(key)),
    transaction.objectStore("ranges").delete(under(key)),
    transaction.objectStore("records").delete(under(key)),
    transaction.objectStore("drafts").delete(marksKey(key)),
    transaction.done,
  ]);
}

/** Whether a row of the `hosts` store is marked as ended. */
export const hasEnded = (known: unknown) => is(shapes.knownHost, known) && known.ended === true;

/** Writes a row of the `lists` store, unless the access to its host has ended. */
export async function putList({ database }: Storage, at: Key | [Key, ConversationId], list: unknown): Promise<void> {
  const transaction = await database.transaction(["hosts", "lists"], "readwrite");
  const write = async () => {
    if (hasEnded(await transaction.objectStore("hosts").get(Array.isArray(at) ? at[0] : at))) return;
    await transaction.objectStore("lists").put(list, at);
  };
  await Promise.all([write(), transaction.done]);
}
