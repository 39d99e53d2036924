// Lets a slow action find out whether the user is still on the screen that began it.

import { useEffect, useRef, type RefObject } from "react";

export function useIsMounted(): RefObject<boolean> {
  const isMounted = useRef(true);
  useEffect(() => {
    isMounted.current = true;
    return () => void (isMounted.current = false);
  }, []);
  return isMounted;
}
