// A counter that signals when a visible panel should refresh, because the workspace's files may have changed.

import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useOverview } from "../host/hooks";
import type { WorkspaceId } from "../../core/protocol/types";
import { useToolShown } from "../tools/visibility";

/**
 * Increments when the panel or page becomes visible, or an agent in the workspace starts, stops or asks. A
 * reconnect is no reason, because the host then reports what has changed.
 */
export function useRefreshSignal(workspace: WorkspaceId): number {
  const [count, setCount] = useState(0);
  const shown = useToolShown();
  const latest = useOverview().conversations?.find((it) => it.workspace === workspace);
  const refresh = useEffectEvent(() => {
    if (shown && !document.hidden) setCount((before) => before + 1);
  });

  const situation = [shown, latest?.active, latest?.state].join();
  const seen = useRef(situation);
  useEffect(() => {
    if (seen.current !== situation) refresh();
    seen.current = situation;
  }, [situation]);

  useEffect(() => {
    const controller = new AbortController();
    addEventListener("focus", () => refresh(), controller);
    document.addEventListener("visibilitychange", () => refresh(), controller);
    return () => controller.abort();
  }, []);
  return count;
}
