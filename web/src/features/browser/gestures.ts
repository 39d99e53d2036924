// Recognises touch gestures: tap, scroll with inertia, pinch, and long press to drag.

import { Inertia } from "./inertia";
import { distance, type Point } from "./view";

/** How far a finger may move, in pixels, and still count as a tap. */
const TAP_TOLERANCE = 8;
const LONG_PRESS = 400;
/** Presses within this many milliseconds form a double or triple click. */
const MULTI_CLICK_INTERVAL = 400;

interface GestureHandlers {
  tap(at: Point): void;
  /** `at` is where the finger first touched, which decides the element that scrolls. */
  scroll(at: Point, by: Point): void;
  pinch(factor: number, from: Point, to: Point): void;
  grab(at: Point): void;
  drag(at: Point): void;
  drop(at: Point): void;
}

const midpoint = (a: Point, b: Point) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

export class Gestures {
  private readonly fingers = new Map<number, Point>();
  private phase: "undecided" | "scrolling" | "pinching" | "dragging" = "undecided";
  private start: Point = { x: 0, y: 0 };
  private timer?: ReturnType<typeof setTimeout>;
  private readonly inertia = new Inertia();
  /** Whether this touch stopped a page that was still moving, which is not a tap. */
  private braked = false;

  constructor(private readonly handlers: GestureHandlers) {}

  /** `time` is the event's timestamp, here and in `move` and `up`. */
  down(finger: number, at: Point, time: number): void {
    if (!this.fingers.size) {
      this.braked = this.inertia.stop();
      this.inertia.track(at, time);
      this.phase = "undecided";
      this.start = at;
      this.timer = setTimeout(() => {
        this.phase = "dragging";
        this.handlers.grab(at);
      }, LONG_PRESS);
    } else if (this.phase === "dragging" || this.fingers.size > 1) {
      return;
    } else {
      clearTimeout(this.timer);
      this.phase = "pinching";
    }
    this.fingers.set(finger, at);
  }

  move(finger: number, at: Point, time: number): void {
    const from = this.fingers.get(finger);
    if (!from) return;
    if (this.phase === "undecided") {
      if (distance(from, at) <= TAP_TOLERANCE) return;
      clearTimeout(this.timer);
      this.phase = "scrolling";
    }
    this.fingers.set(finger, at);
    this.inertia.track(at, time);
    const [, other] = [...this.fingers].find(([id]) => id !== finger) ?? [];
    if (this.phase === "dragging") this.handlers.drag(at);
    if (this.phase === "scrolling") this.handlers.scroll(this.start, { x: from.x - at.x, y: from.y - at.y });
    if (other && distance(from, other) > 0) {
      this.handlers.pinch(distance(at, other) / distance(from, other), midpoint(from, other), midpoint(at, other));
    }
  }

  /** `cancelled` means that the system took over the touch, so it does not count as a tap. */
  up(finger: number, time: number, cancelled = false): void {
    const at = this.fingers.get(finger);
    if (!at) return;
    this.fingers.delete(finger);
    clearTimeout(this.timer);
    if (this.phase === "dragging") this.handlers.drop(at);
    if (cancelled) return;
    if (this.phase === "undecided" && !this.braked) this.handlers.tap(at);
    if (this.phase === "scrolling") this.inertia.release(time, (by) => this.handlers.scroll(this.start, by));
  }

  /** Stops a page that is still moving after a swipe. */
  stop(): void {
    this.inertia.stop();
  }
}

/** Counts the presses of a double or triple click, because pointer events carry no click count. */
export class Clicks {
  private last?: { at: Point; time: number; button: string; count: number };

  /** `reach` is the greatest distance between presses of one multiple click. */
  count(at: Point, time: number, button: string, reach: number): number {
    const { last } = this;
    const again = last?.button === button && time - last.time <= MULTI_CLICK_INTERVAL && distance(last.at, at) <= reach;
    this.last = { at, time, button, count: again ? (last.count % 3) + 1 : 1 };
    return this.last.count;
  }
}
