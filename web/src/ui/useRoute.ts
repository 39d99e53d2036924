// The current route, as React state.

import { useMemo, useSyncExternalStore } from "react";
import { parseRoute, type Route } from "../core/navigation/route";

function subscribe(changed: () => void) {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parseRoute(hash), [hash]);
}
