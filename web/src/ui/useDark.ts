// Whether the page has its dark colours, for pictures that a style sheet cannot reach.

import { useSyncExternalStore } from "react";

const query = () => matchMedia("(prefers-color-scheme: dark)");

function subscribe(changed: () => void) {
  const dark = query();
  dark.addEventListener("change", changed);
  return () => dark.removeEventListener("change", changed);
}

export const useDark = () =>
  useSyncExternalStore(
    subscribe,
    () => query().matches,
    () => false,
  );
