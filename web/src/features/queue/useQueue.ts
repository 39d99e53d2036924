// Returns a conversation's queue from the host, or this device's cached copy until the host answers.

import { useEffect, useState } from "react";
import { useConnection, useHost } from "../host/hooks";
import type { ChatState, ConversationId, QueuedMessage } from "../../core/protocol/types";
import { loadQueue, saveQueue } from "../../core/storage/queues";

export function useQueue(conversation: ConversationId, chat?: ChatState): QueuedMessage[] {
  const { storage, key } = useHost();
  const epoch = useConnection().welcome?.epoch ?? "";
  const [cached, setCached] = useState<QueuedMessage[]>([]);
  // Every update to the conversation has a new array, so compare its JSON to detect a real change.
  const json = chat && JSON.stringify(chat.queue);
  useEffect(() => {
    if (json) storage.attempt(saveQueue(storage, [key, conversation], epoch, JSON.parse(json) as QueuedMessage[]));
    else storage.attempt(loadQueue(storage, key, conversation, epoch).then((saved) => setCached(saved ?? [])));
  }, [storage, key, conversation, epoch, json]);
  return chat?.queue ?? cached;
}
