// Tests, in virtual time, when a link is pinged and when it times out.

import { expect, test, vi } from "vitest";
import { Heartbeat } from "./heartbeat";

const FAST = { roundTrip: 0, aheadOfPing: 0 };

/** Returns the seconds at which a silent link becomes suspect, and then dead. */
function declineOf(heartbeat: Heartbeat, from = 0, path = FAST) {
  let second = from;
  while (heartbeat.tick(second * 1000, path) === "alive") second++;
  const suspect = second;
  while (heartbeat.tick(second * 1000, path) === "suspect") second++;
  return [suspect, second];
}

test("an idle link that answers is pinged well within the host's limit, and kept", () => {
  let now = 0;
  const ping = vi.fn(() => heartbeat.frameReceived(now, false));
  const heartbeat: Heartbeat = new Heartbeat(0, ping);
  for (; now <= 150_000; now += 1000) expect(heartbeat.tick(now, FAST)).toBe("alive");
  expect(ping).toHaveBeenCalledTimes(10);
});

test.each<[string, (heartbeat: Heartbeat) => void, number[]]>([
  ["when idle", () => undefined, [16, 21]],
  ["after a reply", (it) => it.frameReceived(0, true), [3, 8]],
  ["after a request", (it) => it.expectReply(0), [2, 7]],
  ["on waking", (it) => it.probe(0), [1, 6]],
])("silence %s", (_, prepare, seconds) => {
  const heartbeat = new Heartbeat(0, vi.fn());
  prepare(heartbeat);
  expect(declineOf(heartbeat)).toEqual(seconds);
});

test("a ping on a slow link, or behind an upload, gets more time", () => {
  const heartbeat = new Heartbeat(0, vi.fn());
  heartbeat.probe(0);
  expect(declineOf(heartbeat, 0, { roundTrip: 2_000, aheadOfPing: 100_000 })).toEqual([6, 36]);
});

test("time that the page spent frozen does not count towards the timeout", () => {
  const heartbeat = new Heartbeat(0, vi.fn());
  heartbeat.probe(0);
  expect(declineOf(heartbeat, 60)).toEqual([61, 66]);
});
