// Asks at intervals whether something has changed on the host, for as long as someone is looking.

import { useEffect, useEffectEvent } from "react";
import { useOnline } from "../host/hooks";
import { useToolWatched } from "../tools/shown";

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
