// Finds a stream's revision at the scrubber's position. With a filter on, no listed event may be at that
// position.

import type { LoggedEvent } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import { useLatest } from "../workbench/useLatest";
import { readEvents } from "./events";

export type Moment = Pick<LoggedEvent, "stream" | "revision">;

/** `at` is a revision of the event's stream or, in the `whole` log, a position. */
export function useMoment(event: LoggedEvent | undefined, at: number | undefined, whole: boolean): Moment | undefined {
  const between = event && at !== undefined && whole && event.position !== at;
  const question = between ? { stream: event.stream, from: event.position < at ? event.revision : 1, at } : null;
  const { value } = useLatest(question, async (connection, { stream, from, at: position }, signal) => {
    const { streams } = await query(connection, "log.streams", { stream }, signal);
    const positions: [number, number] = [position + 1, Number.MAX_SAFE_INTEGER];
    const [next] = await readEvents(connection, { stream, from, positions, limit: 1, cut: 0 }, signal);
    return { stream, revision: next ? next.revision - 1 : (streams[0]?.revision ?? 0) };
  });
  if (!event || at === undefined) return undefined;
  if (between) return value?.stream === event.stream ? value : undefined;
  return { stream: event.stream, revision: whole ? event.revision : at };
}
