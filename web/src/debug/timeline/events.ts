// Reads events from the log, and says in a line what one holds.

import { href, type Route } from "../../core/navigation/route";
import type { JsonValue, LoggedEvent, LogReplay } from "../../core/protocol/types";
import { persist, stream } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isRefusal } from "../../core/tunnel/failure";
import { fieldsOf } from "../workbench/JsonTree";

/** Characters of each text in an event that a list holds. */
export const BRIEF = 200;
const MAX_SUMMARY = 200;
const ID = /^([0-9a-f-]{36}|[0-9a-f]{64})$/;

export type TimelineRoute = Extract<Route, { page: "timeline" }>;

/** A stream that cannot be read fails the feed at its end, and the events of the others are still good. */
export function readEvents(connection: Connection, params: LogReplay & { limit: number }, signal: AbortSignal) {
  return persist(connection, signal, async (link) => {
    const events: LoggedEvent[] = [];
    try {
      await stream(link, { method: "log.replay", params }, (batch) => events.push(...batch), signal);
    } catch (error) {
      if (!(isRefusal(error, "internal") && events.length)) throw error;
    }
    return events;
  });
}

export const hrefOf = ({ stream, revision }: Pick<LoggedEvent, "stream" | "revision">) =>
  href({ page: "timeline", stream, at: revision });

function leaves(value: JsonValue, name: string): [string, JsonValue][] {
  if (!value || typeof value !== "object") return [[name, value]];
  return fieldsOf(value).flatMap(([key, inner]) => leaves(inner, Array.isArray(value) ? name : key));
}

/** Its text first. Ids and empty fields say nothing at a glance. */
export function summarise({ data }: LoggedEvent): string {
  const telling = leaves(data, "").filter(([, value]) => value && !(typeof value === "string" && ID.test(value)));
  const isText = ([name]: [string, JsonValue]) => name === "text" || name === "title";
  const words = [...telling.filter(isText), ...telling.filter((it) => !isText(it))].map((leaf) => {
    const [name, value] = leaf;
    const shown = typeof value === "string" ? value : JSON.stringify(value);
    return isText(leaf) ? `“${shown}”` : name ? `${name}=${shown}` : shown;
  });
  return words.join(" ").slice(0, MAX_SUMMARY);
}
