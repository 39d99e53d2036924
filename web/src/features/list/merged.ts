// Merges the conversations of several hosts into one list.

import type { Summary } from "../../core/protocol/types";
import type { HostView } from "../../core/sync/openHosts";

export interface Merged {
  /** The most recently active first. */
  conversations: Summary[];
  /** Gives a conversation's host. It is missing if there is only one. */
  viewOf?: (summary: Summary) => HostView | undefined;
}

export function merge(views: HostView[], wanted?: (summary: Summary, view: HostView) => boolean): Merged {
  const listOf = (view: HostView) => {
    const { conversations = [] } = view.lists;
    return wanted ? conversations.filter((summary) => wanted(summary, view)) : conversations;
  };
  if (views.length < 2) return { conversations: views[0] ? listOf(views[0]) : [] };
  const owners = new Map(views.flatMap((view) => listOf(view).map((summary) => [summary, view] as const)));
  // The times are in UTC, so they sort as text, which spares parsing thousands of them at each change.
  const conversations = [...owners.keys()].sort((a, b) => Number(a.active < b.active) - Number(a.active > b.active));
  return { conversations, viewOf: (summary) => owners.get(summary) };
}
