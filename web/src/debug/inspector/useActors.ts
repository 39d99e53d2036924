// Subscribes to all live actors, or to one, and keeps the last minute of readings.

import { useEffect, useState } from "react";
import { useHost } from "../../features/host/hooks";
import { follow } from "../../core/tunnel/feed";
import { advance, type ActorHistory } from "./readings";

/** Resubscribes when `version` changes. Watching an actor by name loads it into memory. */
export function useActors(actor?: string, version = 0): { history?: ActorHistory; error?: unknown } {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<{ history?: ActorHistory; error?: unknown }>({});
  useEffect(() => {
    let history: ActorHistory | undefined;
    let fresh = true;
    return follow(connection, {
      method: "actor.watch",
      params() {
        fresh = true;
        return { actor };
      },
      value(actors) {
        const time = performance.now();
        // Add no reading for the time that the link was down, so that the charts show a gap.
        history = fresh && history ? { ...history, actors, time } : advance(history, actors, time);
        fresh = false;
        setAnswer({ history });
      },
      refused: (error) => setAnswer({ error }),
    }).stop;
  }, [connection, actor, version]);
  return answer;
}
