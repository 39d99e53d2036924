// What the Changes panel shows. It is kept for the tab, so it survives a reload and a jump to the transcript.

import { useMemo, useSyncExternalStore } from "react";
import * as v from "valibot";
import { tab } from "../../core/storage/tab";

const shape = v.object({
  view: v.optional(v.picklist(["turns", "uncommitted", "review", "history"])),
  /** Which turns the view of turns compares. A number is one turn. */
  turns: v.optional(v.union([v.picklist(["unreviewed", "all"]), v.number()])),
  /** The open file. `true` opens the first one. */
  file: v.optional(v.union([v.string(), v.literal(true)])),
  staged: v.optional(v.boolean()),
});
export type Place = v.InferOutput<typeof shape>;

const listeners = new Set<() => void>();

function subscribe(changed: () => void) {
  listeners.add(changed);
  return () => void listeners.delete(changed);
}

/** `owner` is the id of the panel's conversation or, on a workspace's own page, of the workspace. */
export function setPlace(owner: string, place: Place): void {
  tab.set(`changes.${owner}`, JSON.stringify(place));
  for (const changed of listeners) changed();
}

export function usePlace(owner: string): Place {
  const json = useSyncExternalStore(subscribe, () => tab.get(`changes.${owner}`));
  return useMemo(() => {
    const saved: unknown = JSON.parse(json ?? "{}");
    return v.is(shape, saved) ? saved : {};
  }, [json]);
}
