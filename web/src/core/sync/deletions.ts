// Drops a cached transcript when one of its records is deleted, even if the conversation is never reopened.

import type { TranscriptCursor } from "../protocol/types";
import type { Cache } from "../storage/cache";
import type { Storage } from "../storage/database";
import type { Connection } from "../tunnel/connection";
import { follow, type Feed } from "../tunnel/feed";

/** Calls `onDeletion` for each deletion too. Returns a function that stops it. */
export function followDeletions(
  connection: Connection,
  cache: Cache,
  storage: Storage,
  onDeletion: () => void,
): () => void {
  let feed: Feed | undefined;
  let stopped = false;

  function drop({ conversation, revision }: TranscriptCursor) {
    storage.attempt(cache.prune((id, _, cursor) => id !== conversation || cursor >= revision));
    onDeletion();
  }

  /** Rereads the cursors for each new link, because any tab may have cached more since the last one. */
  async function restart() {
    feed?.stop();
    const { link } = connection.state.getState();
    if (!link) return;
    const after = await cache.cursors();
    if (stopped || connection.state.getState().link !== link) return;
    feed = follow(connection, { method: "transcript.deletions", params: () => ({ after }), value: drop });
  }

  const unsubscribe = connection.state.subscribe(
    (now, before) => now.link !== before.link && storage.attempt(restart()),
  );
  storage.attempt(restart());
  return () => {
    stopped = true;
    unsubscribe();
    feed?.stop();
  };
}
