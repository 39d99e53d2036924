// Caches each conversation's last known queue, to show while the host is unreachable.
// Queues share the `lists` store with the host's lists, under two-part keys.

import type { ConversationId, Key, QueuedMessage } from "../protocol/types";
import { under, type Storage } from "./database";
import { putList } from "./endAccess";
import * as shapes from "./shapes";

export async function loadQueue(storage: Storage, host: Key, conversation: ConversationId, epoch: string) {
  const saved = await storage.database.get("lists", [host, conversation]);
  const usable = saved !== undefined && storage.readable(shapes.queue, saved, "cache") && saved.epoch === epoch;
  return usable ? saved.messages : undefined;
}

export async function saveQueue(storage: Storage, at: [Key, ConversationId], epoch: string, messages: QueuedMessage[]) {
  if (messages.length) await putList(storage, at, { epoch, messages });
  else await storage.database.delete("lists", at);
}

export async function pruneQueues({ database }: Storage, host: Key, wanted: (id: ConversationId) => boolean) {
  const keys = await database.getAllKeys("lists", under(host));
  await Promise.all(
    keys.filter((key) => Array.isArray(key) && !wanted(key[1])).map((key) => database.delete("lists", key)),
  );
}
