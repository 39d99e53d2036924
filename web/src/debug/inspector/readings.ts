// Computes the charts' readings from the differences between successive snapshots of the actors.

import type { ActorInfo } from "../../core/protocol/types";

/** Milliseconds that the charts span, and the most readings that they keep. */
export const SPAN = 60_000;
const MAX_READINGS = 300;

export interface Reading {
  /** The start and end of the interval, in milliseconds. */
  from: number;
  to: number;
  depth: number;
  handled: number;
  /** The mean wait and run times, in microseconds. */
  waited: number;
  ran: number;
}

export interface ActorHistory {
  actors: ActorInfo[];
  time: number;
  readings: Reading[];
}

export function advance(before: ActorHistory | undefined, actors: ActorInfo[], time: number): ActorHistory {
  if (!before) return { actors, time, readings: [] };
  const earlier = new Map(before.actors.map((it) => [it.actor, it]));
  const increase = (total: "handled" | "waited_us" | "ran_us") =>
    actors.reduce((sum, now) => {
      const was = earlier.get(now.actor);
      // An actor that was evicted and loaded again restarts its totals from zero.
      return sum + now[total] - (was && was.handled <= now.handled ? was[total] : 0);
    }, 0);
  const handled = increase("handled");
  const reading = {
    from: before.time,
    to: time,
    depth: actors.reduce((sum, { depth }) => sum + depth, 0),
    handled,
    waited: handled && increase("waited_us") / handled,
    ran: handled && increase("ran_us") / handled,
  };
  const readings = [...before.readings, reading].filter(({ to }) => to > time - SPAN).slice(-MAX_READINGS);
  return { actors, time, readings };
}
