// Holds the scrubber's position. Updates to the URL are debounced, because browsers rate-limit history
// changes.

import { useEffect, useState } from "react";
import { replaceRouteNow } from "../../core/navigation/route";
import type { TimelineRoute } from "./events";

const URL_DEBOUNCE = 300;

/** An `undefined` position means following the end of the log. */
export function usePlace(route: TimelineRoute): [at: number | undefined, go: (at?: number) => void] {
  const [moved, setMoved] = useState<{ from: TimelineRoute; at?: number }>();
  const pending = moved?.from === route ? moved : undefined;
  useEffect(() => {
    if (!pending) return;
    const timer = setTimeout(() => replaceRouteNow({ ...pending.from, at: pending.at }), URL_DEBOUNCE);
    // Following a link cancels the pending update, even before the new route has rendered.
    const cancel = () => clearTimeout(timer);
    addEventListener("popstate", cancel);
    return () => {
      cancel();
      removeEventListener("popstate", cancel);
    };
  }, [pending]);
  return [(pending ?? route).at, (at) => setMoved({ from: route, at })];
}
