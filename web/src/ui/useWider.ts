// Whether the window is at least a given width, for layouts that mount different components.

import { useSyncExternalStore } from "react";

function subscribe(changed: () => void) {
  addEventListener("resize", changed);
  return () => removeEventListener("resize", changed);
}

export const useWider = (pixels: number) => useSyncExternalStore(subscribe, () => innerWidth >= pixels);
