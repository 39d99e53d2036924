// Tests that the window on a long log holds the right events, and reads few to find them.

import { expect, test } from "vitest";
import type { LoggedEvent } from "../../core/protocol/types";
import { PAGE, EventWindow } from "./eventWindow";

const MILLION = 1_000_000;

function log(passes: (position: number) => boolean) {
  const eventWindow = new EventWindow(({ position }) => position);
  const cost = { reads: 0, events: 0 };
  function read(from: number, to: number, limit: number) {
    const events: LoggedEvent[] = [];
    for (let position = from; position <= to && events.length < limit; position++) {
      if (passes(position)) events.push({ position } as LoggedEvent);
    }
    cost.reads++;
    cost.events += events.length;
    return Promise.resolve(events);
  }
  async function at(at: number, last = MILLION) {
    const { events, current, ...rest } = await eventWindow.around({ at, first: 1, last }, read);
    return { positions: events.map(({ position }) => position), current: current?.position, ...rest };
  }
  return { at, cost };
}

test("a jump into a million events reads one page on each side, and a step reads none", async () => {
  const { at, cost } = log(() => true);
  const { positions, ...rest } = await at(500_000);
  expect(rest).toEqual({ current: 500_000, earlier: true, later: true });
  expect([positions[0], positions.at(-1), positions.length]).toEqual([499_901, 500_100, 2 * PAGE]);
  expect((await at(500_001)).current).toBe(500_001);
  expect(cost).toEqual({ reads: 2, events: 2 * PAGE });
});

test.each([
  [100, 200, { earlier: false, later: false }],
  [101, 201, { earlier: true, later: false }],
  [100, 201, { earlier: false, later: true }],
])("at event %i of %i, it holds 200", async (place, last, beyond) => {
  const { positions, earlier, later } = await log(() => true).at(place, last);
  expect([positions.length, { earlier, later }]).toEqual([200, beyond]);
});

test("it finds the last match across a wide gap, without reading the dense part before it", async () => {
  const { at, cost } = log((position) => position <= 200_000);
  expect(await at(MILLION)).toMatchObject({ current: 200_000, earlier: true, later: false });
  expect(cost.reads).toBeLessThan(80);
  expect(cost.events).toBeLessThan(30 * PAGE);
});

test("before the first match, that match is current; with no match, nothing is", async () => {
  expect(await log((position) => position === 900).at(5)).toMatchObject({ current: 900, earlier: false, later: false });
  expect(await log(() => false).at(5)).toMatchObject({ positions: [], current: undefined });
});

test("wherever it is moved, and as the log grows, it holds a bounded run with nothing missing", async () => {
  const { at } = log((position) => position % 3 === 0);
  let place = 3000;
  for (let step = 1; step <= 300; step++) {
    place = Math.max(3, place + (((step * 7919) % 601) - 300) * (step % 20 ? 1 : 9));
    const { positions, current } = await at(place, place + step);
    expect(current).toBe(place - (place % 3));
    expect(positions).toEqual(positions.map((_, index) => (positions[0] ?? 0) + 3 * index));
    expect(positions.length).toBeLessThanOrEqual(2 * PAGE);
  }
});
