import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Gestures } from "./gestures";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Swipes 100 pixels up in `duration` milliseconds, and lifts the finger after a further `rest`. */
function swipe(duration: number, rest: number, cancelled = false) {
  const seen = { scrolled: 0, taps: 0 };
  const gestures = new Gestures({
    tap: () => seen.taps++,
    scroll: (_, by) => (seen.scrolled += by.y),
    pinch: vi.fn(),
    grab: vi.fn(),
    drag: vi.fn(),
    drop: vi.fn(),
  });
  gestures.down(1, { x: 0, y: 500 }, 0);
  for (let step = 1; step <= 10; step++) gestures.move(1, { x: 0, y: 500 - 10 * step }, (duration * step) / 10);
  gestures.up(1, duration + rest, cancelled);
  return { seen, gestures };
}

test("a quick swipe goes on after the finger lifts, ever more slowly, and stops", () => {
  const { seen } = swipe(50, 0);
  const [early = 0, later = 0] = [160, 160].map((time) => {
    const before = seen.scrolled;
    vi.advanceTimersByTime(time);
    return seen.scrolled - before;
  });
  expect(early).toBeGreaterThan(later);
  vi.advanceTimersByTime(2000);
  expect(seen.scrolled).toBeCloseTo(740, -1);
  expect(vi.getTimerCount()).toBe(0);
});

test.each([
  ["is slow", 1000, 0, false],
  ["rests before it lifts", 50, 150, false],
  ["the system takes over", 50, 0, true],
])("a swipe that %s ends with the finger", (_, duration, rest, cancelled) => {
  const { seen } = swipe(duration, rest, cancelled);
  vi.advanceTimersByTime(2000);
  expect(seen.scrolled).toBe(100);
});

test("a touch stops the page without clicking it, and the next one is a tap", () => {
  const { seen, gestures } = swipe(50, 0);
  vi.advanceTimersByTime(100);
  const { scrolled } = seen;
  for (const taps of [0, 1]) {
    gestures.down(1, { x: 0, y: 0 }, 200);
    gestures.up(1, 250);
    vi.advanceTimersByTime(2000);
    expect(seen).toEqual({ scrolled, taps });
  }
});
