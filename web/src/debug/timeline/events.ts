// Reads events from the log, and summarises an event in one line.

import { href, type Route } from "../../core/navigation/route";
import type { JsonValue, LoggedEvent, LogReplay } from "../../core/protocol/types";
import { readFeed } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isRefusal } from "../../core/tunnel/failure";
import { fieldsOf } from "../workbench/JsonTree";

/** Events fetched for a list have each string truncated to this many characters. */
export const PREVIEW_LENGTH = 200;
const MAX_SUMMARY = 200;
const ID = /^([0-9a-f-]{36}|[0-9a-f]{64})$/;

export type TimelineRoute = Extract<Route, { page: "timeline" }>;

/** An unreadable stream fails the feed at its end. The other streams' events are valid, and are returned. */
export async function readEvents(connection: Connection, params: LogReplay & { limit: number }, signal: AbortSignal) {
  const events: LoggedEvent[] = [];
  const reader = { restart: () => (events.length = 0), value: (batch: LoggedEvent[]) => events.push(...batch) };
  try {
    await readFeed(connection, { method: "log.replay", params }, reader, signal);
  } catch (error) {
    if (!(isRefusal(error, "internal") && events.length)) throw error;
  }
  return events;
}

export const hrefOf = ({ stream, revision }: Pick<LoggedEvent, "stream" | "revision">) =>
  href({ page: "timeline", stream, at: revision });

function leaves(value: JsonValue, name: string): [string, JsonValue][] {
  if (!value || typeof value !== "object") return [[name, value]];
  return fieldsOf(value).flatMap(([key, inner]) => leaves(inner, Array.isArray(value) ? name : key));
}

/** Summarises an event's data, with its text first. Ids and empty fields are omitted. */
export function summarise({ data }: LoggedEvent): string {
  const informative = leaves(data, "").filter(([, value]) => value && !(typeof value === "string" && ID.test(value)));
  const isText = ([name]: [string, JsonValue]) => name === "text" || name === "title";
  const words = [...informative.filter(isText), ...informative.filter((it) => !isText(it))].map((leaf) => {
    const [name, value] = leaf;
    const shown = typeof value === "string" ? value : JSON.stringify(value);
    return isText(leaf) ? `“${shown}”` : name ? `${name}=${shown}` : shown;
  });
  return words.join(" ").slice(0, MAX_SUMMARY);
}
