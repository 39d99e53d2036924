// The live actors, or one of them, with the last minute of readings.

import { useEffect, useState } from "react";
import { useHost } from "../../features/host/hooks";
import { follow } from "../../core/tunnel/feed";
import { advance, type Watched } from "./readings";

/** It begins again when `version` changes. Naming an actor brings it back into memory. */
export function useActors(actor?: string, version = 0): { watched?: Watched; error?: unknown } {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<{ watched?: Watched; error?: unknown }>({});
  useEffect(() => {
    let watched: Watched | undefined;
    let fresh = true;
    return follow(connection, {
      method: "actor.watch",
      params() {
        fresh = true;
        return { actor };
      },
      value(actors) {
        const time = performance.now();
        // Nothing was seen while the link was down, and the charts leave that blank.
        watched = fresh && watched ? { ...watched, actors, time } : advance(watched, actors, time);
        fresh = false;
        setAnswer({ watched });
      },
      refused: (error) => setAnswer({ error }),
    }).stop;
  }, [connection, actor, version]);
  return answer;
}
