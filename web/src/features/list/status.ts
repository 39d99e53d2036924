// Derives a conversation's sidebar group, status icon and title from its summary.

import { t } from "../../core/i18n";
import type { Summary } from "../../core/protocol/types";

export type GroupName = "needs" | "working" | "recent" | "archived";
export type Signal = Summary["state"] | "blocked" | "unread";

export const isWorking = ({ state }: Summary) => state === "starting" || state === "running" || state === "asking";

const hasStalled = ({ state }: Summary) => state === "failed" || state === "rate_limited" || state === "interrupted";

/** An open ask needs the user even in an archived conversation. A failure does until it has been seen. */
export function groupOf(summary: Summary): GroupName {
  if (summary.state === "asking") return "needs";
  if (isWorking(summary)) return "working";
  if (summary.archived) return "archived";
  return summary.blocked > 0 || (summary.unread && hasStalled(summary)) ? "needs" : "recent";
}

export const needsUser = (summary: Summary) => groupOf(summary) === "needs";

export function signalOf(summary: Summary): Signal {
  if (isWorking(summary) || hasStalled(summary)) return summary.state;
  return summary.blocked ? "blocked" : summary.unread ? "unread" : summary.state;
}

export const titleOf = (summary: Summary) => summary.title || t("list.untitled");
