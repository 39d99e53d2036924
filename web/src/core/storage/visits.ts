// When this browser last showed each host's list. It is in `localStorage`, so that all tabs share it at once.

import * as v from "valibot";
import type { Key } from "../protocol/types";

const time = v.pipe(
  v.string(),
  v.check((text) => !Number.isNaN(Date.parse(text))),
);
const shape = v.object({
  /** The latest `active` time in the list while the user was here. */
  seen: time,
  /** What `seen` was when the user left, until they have read or dismissed the news since then. */
  left: v.optional(time),
});
type Visit = v.InferOutput<typeof shape>;

const key = (host: Key) => `daymark.1.visit.${host}`;

/** A browser may refuse storage, or have none left. The user then only misses the card of news. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export const loadVisit = (host: Key) =>
  attempt(() => v.parse(shape, JSON.parse(localStorage.getItem(key(host)) ?? "")));
export const saveVisit = (host: Key, visit: Visit) =>
  attempt(() => localStorage.setItem(key(host), JSON.stringify(visit)));
export const forgetVisit = (host: Key) => attempt(() => localStorage.removeItem(key(host)));
