// Tells every tab, this one included, that a stored draft has changed.

import type { ConversationId, Key } from "../protocol/types";

const CHANNEL = "daymark.drafts";

export interface DraftChange {
  host: Key;
  /** The writer's id, which lets it skip its own changes. */
  writer: string;
  /** The conversation whose composer draft changed. */
  composer?: ConversationId;
  /** The ask or queued message whose form draft changed. If `composer` is set too, the text moved there. */
  form?: string;
  /** Whether review comments or marks changed. */
  review?: boolean;
}

export function announce(change: DraftChange): void {
  const channel = new BroadcastChannel(CHANNEL);
  channel.postMessage(change);
  channel.close();
}

/** Returns a function that stops it. */
export function onDraftChange(host: Key, listener: (change: DraftChange) => void): () => void {
  const channel = new BroadcastChannel(CHANNEL);
  channel.onmessage = ({ data }: MessageEvent<DraftChange>) => data.host === host && listener(data);
  return () => channel.close();
}
