// The address that has a tab turn to a host, and perhaps to one of its conversations.

import type { ConversationId, Key } from "../protocol/types";

export const machineHref = (host: Key, conversation?: ConversationId | null) =>
  `#machine=${host}${conversation ? `/c/${conversation}` : ""}`;
