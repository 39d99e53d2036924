// Measures where an element is on the screen, and how far it has moved other than by being scrolled.

interface Scroller {
  left: number;
  top: number;
  /** The size of the box and of its content. When that changes, the browser may scroll by itself. */
  extent: string;
}

export interface Placement {
  box: { left: number; top: number; right: number; bottom: number };
  /** Each ancestor, nearest first. */
  scrollers: Scroller[];
}

/** Returns `undefined` for a hidden element. */
export function placementOf(element: Element): Placement | undefined {
  const box = element.getBoundingClientRect();
  if (!box.width || getComputedStyle(element).visibility !== "visible") return undefined;
  const scrollers: Scroller[] = [];
  for (let it = element.parentElement; it; it = it.parentElement) {
    const extent = [it.clientWidth, it.clientHeight, it.scrollWidth, it.scrollHeight].join();
    scrollers.push({ left: it.scrollLeft, top: it.scrollTop, extent });
  }
  return { box, scrollers };
}

/** Whether a sheet or a popup lies over the element's centre. One that is scrolled out of view is not covered. */
export function isCovered(element: Element, { box }: Placement): boolean {
  const stack = document.elementsFromPoint((box.left + box.right) / 2, (box.top + box.bottom) / 2);
  const top = stack[0];
  if (!top || element.contains(top)) return false;
  // Elements behind a modal dialog are inert, and so are missing from the stack.
  return stack.includes(element) || top.closest("dialog") !== element.closest("dialog");
}

/** How far scrolling has carried the element along one axis, in containers that kept their size. */
export function scrolled(before: Placement, after: Placement, axis: "left" | "top"): number {
  return after.scrollers.reduce((sum, now, index) => {
    const then = before.scrollers[index];
    return then?.extent === now.extent ? sum + then[axis] - now[axis] : sum;
  }, 0);
}

/** The greatest distance in pixels that an edge has moved, beyond what scrolling explains. */
export function shift(before: Placement, after: Placement): number {
  const beyond = (edge: keyof Placement["box"], axis: "left" | "top") => {
    const moved = after.box[edge] - before.box[edge];
    const carried = scrolled(before, after, axis);
    // A sticky element follows only a part of the scrolling, or none of it.
    return Math.max(0, moved - Math.max(0, carried), Math.min(0, carried) - moved);
  };
  return Math.max(beyond("left", "left"), beyond("right", "left"), beyond("top", "top"), beyond("bottom", "top"));
}
