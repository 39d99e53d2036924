// Whether the window has a width, for layouts that change what is mounted.

import { useSyncExternalStore } from "react";

function subscribe(changed: () => void) {
  addEventListener("resize", changed);
  return () => removeEventListener("resize", changed);
}

export const useWider = (pixels: number) => useSyncExternalStore(subscribe, () => innerWidth >= pixels);
