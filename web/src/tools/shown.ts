// Tells a tool whether it is in view. It stays mounted when it is not, so that it keeps its place.

import { createContext, useContext, useSyncExternalStore } from "react";

export const ShownContext = createContext(true);

export const useToolShown = () => useContext(ShownContext);

function onVisibility(changed: () => void) {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}

/** Whether it is shown in a page that is itself in view. */
export function useToolWatched(): boolean {
  const shown = useToolShown();
  return useSyncExternalStore(onVisibility, () => !document.hidden) && shown;
}
