// Calls a function at intervals while the tool is visible and the host is online.

import { useEffect, useEffectEvent } from "react";
import { useOnline } from "../host/hooks";
import { useToolWatched } from "../tools/visibility";

const INTERVAL = 3_000;

export function usePolling(poll: () => void): void {
  const watched = useToolWatched();
  const online = useOnline();
  const tick = useEffectEvent(poll);
  useEffect(() => {
    if (!watched || !online) return;
    const timer = setInterval(() => tick(), INTERVAL);
    return () => clearInterval(timer);
  }, [watched, online]);
}
