// Builds the link that switches a tab to a host, and optionally opens one of its conversations.

import type { ConversationId, Key } from "../protocol/types";

export const machineHref = (host: Key, conversation?: ConversationId | null) =>
  `#machine=${host}${conversation ? `/c/${conversation}` : ""}`;
