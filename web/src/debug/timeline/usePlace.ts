// Where the scrubber stands. The address follows once it rests, since browsers ration changes to their history.

import { useEffect, useState } from "react";
import { rewrite } from "../../core/navigation/route";
import type { TimelineRoute } from "./events";

const REST = 300;

/** With no place, it follows the end. */
export function usePlace(route: TimelineRoute): [at: number | undefined, go: (at?: number) => void] {
  const [moved, setMoved] = useState<{ from: TimelineRoute; at?: number }>();
  const pending = moved?.from === route ? moved : undefined;
  useEffect(() => {
    if (!pending) return;
    const timer = setTimeout(() => rewrite({ ...pending.from, at: pending.at }), REST);
    // A link that is followed meanwhile wins, even before it has been drawn.
    const cancel = () => clearTimeout(timer);
    addEventListener("popstate", cancel);
    return () => {
      cancel();
      removeEventListener("popstate", cancel);
    };
  }, [pending]);
  return [(pending ?? route).at, (at) => setMoved({ from: route, at })];
}
