// Whether an element has come near the screen, for content that is costly to draw or to fetch.

import { useEffect, useState, type RefObject } from "react";

/** `scrollMargin` reaches into scrolling boxes. A browser without it reports an element once it shows. */
const NEAR = { rootMargin: "400px", scrollMargin: "400px" };

export function useApproached(element: RefObject<Element | null>, initially = false): boolean {
  const [approached, setApproached] = useState(initially);
  useEffect(() => {
    if (approached || !element.current) return;
    const observer = new IntersectionObserver((all) => setApproached(all.some((it) => it.isIntersecting)), NEAR);
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [element, approached]);
  return approached;
}
