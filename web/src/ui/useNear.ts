// Whether an element is near the screen, for content that is costly to draw or to fetch.

import { useEffect, useState, type RefObject } from "react";

/** `scrollMargin` reaches into scrolling boxes. A browser without it reports an element once it shows. */
const NEAR = { rootMargin: "400px", scrollMargin: "400px" };

export function useNear(element: RefObject<Element | null>, initially = false): boolean {
  const [near, setNear] = useState(initially);
  useEffect(() => {
    if (!element.current) return;
    const observer = new IntersectionObserver((changes) => setNear(changes.at(-1)?.isIntersecting === true), NEAR);
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return near;
}

/** Like `useNear`, but it stays true once the element has been near. */
export function useApproached(element: RefObject<Element | null>, initially = false): boolean {
  const near = useNear(element, initially);
  const [approached, setApproached] = useState(near);
  if (near && !approached) setApproached(true);
  return approached;
}
