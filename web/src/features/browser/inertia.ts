// Keeps a swipe scrolling after the finger has lifted, and slows it down as a phone does.

import type { Point } from "./view";

/** A swipe's speed is measured over its last so many milliseconds. A finger that rests this long has none. */
const SPEED_WINDOW = 100;
/** Speeds, in pixels per millisecond. */
const MIN_START_SPEED = 0.3;
const STOP_SPEED = 0.03;
const MAX_SPEED = 6;
/** The speed falls by a factor of e in this many milliseconds. */
const TIME_CONSTANT = 325;
const FRAME = 16;

export class Inertia {
  private samples: { at: Point; time: number }[] = [];
  private timer?: ReturnType<typeof setInterval>;

  /** Records where the finger was. `time` is the event's own, because a busy page handles events in bursts. */
  track(at: Point, time: number): void {
    this.samples = [...this.samples.filter((sample) => time - sample.time <= SPEED_WINDOW), { at, time }];
  }

  /** Continues the tracked movement from the moment that the finger lifted, if it was fast enough. */
  release(time: number, scroll: (by: Point) => void): void {
    const recent = this.samples.filter((sample) => time - sample.time <= SPEED_WINDOW);
    const first = recent[0];
    const last = recent.at(-1);
    if (!first || !last || time <= first.time) return;
    const moved = { x: first.at.x - last.at.x, y: first.at.y - last.at.y };
    const length = Math.hypot(moved.x, moved.y);
    let speed = Math.min(length / (time - first.time), MAX_SPEED);
    if (speed < MIN_START_SPEED) return;
    let before = performance.now();
    this.timer = setInterval(() => {
      const now = performance.now();
      const slower = speed * Math.exp((before - now) / TIME_CONSTANT);
      const share = ((speed - slower) * TIME_CONSTANT) / length;
      before = now;
      speed = slower;
      if (speed < STOP_SPEED) this.stop();
      scroll({ x: moved.x * share, y: moved.y * share });
    }, FRAME);
  }

  /** Returns whether the page was still moving. */
  stop(): boolean {
    const moving = this.timer !== undefined;
    clearInterval(this.timer);
    this.timer = undefined;
    this.samples = [];
    return moving;
  }
}
