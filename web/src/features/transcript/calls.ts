// Describes a run of tool calls in one line, such as "Read 12 files, edited 3, ran 4 commands".

import { locale, t } from "../../core/i18n";
import type { TranscriptRecord } from "../../core/protocol/types";

export type Call = Extract<TranscriptRecord, { kind: "tool" }>;

/** In the order in which the line names them. */
const ACTIVITIES = ["read", "edit", "delete", "move", "search", "execute", "fetch", "subagent", "other"] as const;
const DIFF_HEADER = /^--- .*\n\+\+\+ (.*)\n@@/gm;

export const isOpen = ({ status }: Call) => status === "pending" || status === "running";

const files = new WeakMap<Call, string[]>();

/** Names the files of a call, so that a file that is read or edited twice counts once. */
function filesOf(call: Call): string[] {
  const known = files.get(call);
  if (known) return known;
  const edited = call.diff ? [...call.input.matchAll(DIFF_HEADER)].map(([, path = ""]) => path) : [];
  // A title may end in a range of lines, and one without a path says nothing about the file.
  const title = /[./]/.test(call.title) ? call.title.replace(/ \([^()]*\)$/, "") : call.id;
  const named = edited.length ? edited : [title];
  files.set(call, named);
  return named;
}

function activityOf({ tool, title }: Call): (typeof ACTIVITIES)[number] {
  if (tool === "think" && title.startsWith("Subagent")) return "subagent";
  return ACTIVITIES.find((it) => it === tool) ?? "other";
}

/** `done` is what the calls did, and `failed` how many failed. Either may be empty. */
export function describeCalls(calls: readonly Call[]): { done: string; failed: string } {
  const having = (...statuses: Call["status"][]) => calls.filter(({ status }) => statuses.includes(status));
  // A command that failed was still run, but an edit that failed edited nothing.
  const counted = calls.filter((it) => it.status === "completed" || (it.status === "failed" && it.tool === "execute"));
  const parts: string[] = [];
  for (const activity of ACTIVITIES) {
    const own = counted.filter((call) => activityOf(call) === activity);
    const count = activity === "read" || activity === "edit" ? new Set(own.flatMap(filesOf)).size : own.length;
    const followsRead = activity === "edit" && parts.length > 0;
    if (count) parts.push(followsRead ? t("calls.editAfterRead", { count }) : t(`calls.${activity}`, { count }));
  }
  const running = having("pending", "running").length;
  const cancelled = having("cancelled").length;
  const failed = having("failed").length;
  if (running) parts.push(t("calls.running", { count: running }));
  if (cancelled) parts.push(t("calls.cancelled", { count: cancelled }));
  const done = parts.join(", ");
  return {
    done: done.charAt(0).toLocaleUpperCase(locale) + done.slice(1),
    failed: failed ? t("calls.failed", { count: failed }) : "",
  };
}
