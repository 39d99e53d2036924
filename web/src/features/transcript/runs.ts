// Groups records for folding: a subagent's calls under the call that started it, and tool calls into runs.

import { loadedBytes, type Entry } from "../../core/sync/entry";
import { isOpen, type Call } from "./calls";

/**
 * All that a line on the screen stands for stays in memory, so a larger run is shown as several lines, and
 * a call that is further from its subagent's start is not nested.
 */
const MAX_RUN_RECORDS = 200;
const MAX_RUN_BYTES = 2 << 20;
const MAX_NESTING_DISTANCE = 1_000;
const MAX_DEPTH = 8;
/** The most failed calls, and the most running ones, that stay in view under a folded line. */
const MAX_IN_VIEW = 5;

export interface Branch {
  entry: Entry;
  depth: number;
  children: Branch[];
}

/** Returns a function to call with each entry in order. It returns a branch, unless it has nested the entry. */
export function nester(): (entry: Entry) => Branch | undefined {
  const calls = new Map<number, Branch>();
  return (entry) => {
    const { kind, order, parent = 0 } = entry.record;
    const known = order - parent <= MAX_NESTING_DISTANCE ? calls.get(parent) : undefined;
    const above = known && known.depth < MAX_DEPTH ? known : undefined;
    const branch = { entry, depth: above ? above.depth + 1 : 0, children: [] };
    if (kind === "tool") calls.set(order, branch);
    above?.children.push(branch);
    return above ? undefined : branch;
  };
}

export const orderOfBranch = ({ entry }: Branch) => entry.record.order;

/** The entries of some branches and of all that is nested in them. */
export function entriesIn(branches: readonly Branch[], found: Entry[] = []): Entry[] {
  for (const { entry, children } of branches) {
    found.push(entry);
    entriesIn(children, found);
  }
  return found;
}

export const callsAmong = (entries: readonly Entry[]) =>
  entries.map(({ record }) => record).filter((record) => record.kind === "tool");

/** The orders of the calls that folding must not hide. */
export function notable(calls: readonly Call[]): number[] {
  const failed = calls.filter(({ status }) => status === "failed");
  return [...failed.slice(-MAX_IN_VIEW), ...calls.filter(isOpen).slice(-MAX_IN_VIEW)].map(({ order }) => order);
}

/** Cuts at multiples of an order, so that the parts stay the same as more of the run is loaded. */
export function splitRun(run: Branch[]): Branch[][] {
  const bytes = run.reduce((sum, { entry }) => sum + loadedBytes(entry), 0);
  if (run.length <= MAX_RUN_RECORDS && bytes <= MAX_RUN_BYTES) return [run];
  const fitting = MAX_RUN_BYTES / 2 / (bytes / run.length);
  const step = 2 ** Math.floor(Math.log2(Math.max(1, Math.min(fitting, MAX_RUN_RECORDS))));
  const parts = new Map<number, Branch[]>();
  for (const branch of run) {
    const part = Math.floor(orderOfBranch(branch) / step);
    if (!parts.get(part)?.push(branch)) parts.set(part, [branch]);
  }
  return [...parts.values()];
}
