// Clears a conversation's unread mark while the conversation is visible.

import { useEffect } from "react";
import { useHost, useOnline } from "../host/hooks";
import type { ChatState } from "../../core/protocol/types";
import { change } from "../../core/tunnel/calls";
import { useVisible } from "../../ui/useVisible";

export function useSeen(chat?: ChatState): void {
  const { connection } = useHost();
  const online = useOnline();
  const visible = useVisible();
  const conversation = chat?.unread && visible && online ? chat.id : undefined;
  const active = chat?.active;
  useEffect(() => {
    // If this fails the mark stays, which is harmless.
    if (conversation) change(connection, "chat.see", { conversation }).catch(() => undefined);
  }, [connection, conversation, active]);
}
