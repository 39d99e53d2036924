// Tests, in virtual time, when a link is pinged and when it times out.

import { expect, test, vi } from "vitest";
import { Heartbeat } from "./heartbeat";

/** Returns the second at which a silent link times out. */
function timesOutAt(heartbeat: Heartbeat, from = 0, inFlight = 0) {
  let second = from;
  while (heartbeat.tick(second * 1000, inFlight)) second++;
  return second;
}

test("a link that answers is pinged well within the host's limit, and kept", () => {
  const ping = vi.fn(() => heartbeat.frameReceived());
  const heartbeat: Heartbeat = new Heartbeat(0, ping);
  for (let second = 0; second <= 150; second++) expect(heartbeat.tick(second * 1000, 0)).toBe(true);
  expect(ping).toHaveBeenCalledTimes(10);
});

test("silence is noticed sooner when a reply is due, and sooner still on waking", () => {
  const idle = new Heartbeat(0, vi.fn());
  const asked = new Heartbeat(0, vi.fn());
  const woken = new Heartbeat(0, vi.fn());
  asked.expectReply(0);
  woken.probe(0);
  expect([timesOutAt(idle), timesOutAt(asked), timesOutAt(woken)]).toEqual([21, 8, 6]);
});

test("a ping behind an upload gets a longer timeout", () => {
  const heartbeat = new Heartbeat(0, vi.fn());
  heartbeat.probe(0);
  expect(timesOutAt(heartbeat, 0, 100_000)).toBe(31);
});

test("time that the page spent frozen does not count towards the timeout", () => {
  const heartbeat = new Heartbeat(0, vi.fn());
  heartbeat.probe(0);
  expect(timesOutAt(heartbeat, 60)).toBe(66);
});
