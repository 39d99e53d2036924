// Has the host watch a file or a folder while the tool is visible, and calls back while a copy is out of date.

import { useEffect, useEffectEvent } from "react";
import { useOnline } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import type { WorkspaceId } from "../../core/protocol/types";
import { useToolWatched } from "../tools/visibility";

const INTERVAL_SECONDS = 3;

/** `held` is the version that the caller has. `poll` is called at intervals until that is the host's version. */
export function usePolling(at: { workspace: WorkspaceId; path: string }, held: unknown, poll: () => void): void {
  const watched = useToolWatched();
  const online = useOnline();
  const { value, error } = usePolledQuery("file.stat", watched ? at : null, INTERVAL_SECONDS);
  const tick = useEffectEvent(poll);
  // The caller finds out for itself why the entry cannot be read, and then has no version.
  const differs = value ? (value.version ?? value.modified) !== held : Boolean(error && held);
  const outdated = watched && online && differs;
  useEffect(() => {
    if (!outdated) return;
    tick();
    const timer = setInterval(() => tick(), INTERVAL_SECONDS * 1000);
    return () => clearInterval(timer);
  }, [outdated]);
}
