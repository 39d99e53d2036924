// Tells every tab, this one included, that a stored draft has changed.

import type { ConversationId, Key } from "../protocol/types";

const CHANNEL = "daymark.drafts";

export interface DraftChange {
  host: Key;
  /** Lets the writer skip its own changes. */
  writer: string;
  /** The conversation whose composer's draft changed. */
  composer?: ConversationId;
  /** The ask or queued message whose form's draft changed. With `composer`, its text has moved there. */
  form?: string;
}

export function announce(change: DraftChange): void {
  const channel = new BroadcastChannel(CHANNEL);
  channel.postMessage(change);
  channel.close();
}

/** Returns what stops it. */
export function onDraftChange(host: Key, listener: (change: DraftChange) => void): () => void {
  const channel = new BroadcastChannel(CHANNEL);
  channel.onmessage = ({ data }: MessageEvent<DraftChange>) => data.host === host && listener(data);
  return () => channel.close();
}
