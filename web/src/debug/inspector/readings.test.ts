// Tests computing the charts' readings from the host's running totals.

import { expect, test } from "vitest";
import type { ActorInfo } from "../../core/protocol/types";
import { advance } from "./readings";

const actor = (actor: string, handled: number, waited_us: number, depth = 0) =>
  ({ actor, handled, waited_us, ran_us: handled * 10, depth }) as ActorInfo;

test("latency is the mean since the last snapshot, as actors start, stop and restart", () => {
  const first = advance(undefined, [actor("stays", 5, 500), actor("leaves", 9, 9), actor("returns", 7, 7)], 0);
  const { readings } = advance(
    first,
    [actor("stays", 7, 1100, 3), actor("new", 1, 100, 1), actor("returns", 1, 100)],
    500,
  );
  expect(readings).toEqual([{ from: 0, to: 500, depth: 4, handled: 4, waited: 200, ran: 10 }]);
});

test.each([
  [59_999, [0, 59_999]],
  [60_000, [60_000]],
])("only the last minute is kept: at %i ms, the readings of %j", (time, kept) => {
  const { readings } = advance(advance(advance(undefined, [], -500), [], 0), [], time);
  expect(readings.map(({ to }) => to)).toEqual(kept);
});

test.each([300, 301])("of %i readings in a burst, the last 300 are kept", (count) => {
  let history = advance(undefined, [], 0);
  for (let time = 1; time <= count; time++) history = advance(history, [], time);
  expect([history.readings.length, history.readings[0]?.to]).toEqual([300, count - 299]);
});
