// Whether the page is in view.

import { useSyncExternalStore } from "react";

function subscribe(changed: () => void) {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}

export const useVisible = () => useSyncExternalStore(subscribe, () => !document.hidden);
