// What the user has picked on the New screen. The tab keeps it for each host, through a reload.

import * as v from "valibot";
import { useHost } from "../host/hooks";
import type { Key } from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";
import { useTabText } from "../../ui/useTabText";

const text = v.optional(v.string());

const shape = v.object({
  workspace: text,
  agent: text,
  choices: v.optional(v.record(v.string(), v.string())),
  worktree: v.optional(v.boolean()),
  /** Missing while the name follows the prompt. */
  branch: text,
  base: text,
});

export type Picks = v.InferOutput<typeof shape>;

export const storePicks = (host: Key, picks: Picks) => tab.set(`start.${host}`, JSON.stringify(picks));

function parse(json: string | null): Picks {
  const saved = v.safeParse(v.pipe(v.string(), v.parseJson(), shape), json);
  return saved.success ? saved.output : {};
}

/** The workspace and agent with which this browser last started a conversation on a host. */
export const lastStart = (host: Key) => parse(localStorage.getItem(`daymark.lastStart.${host}`));

export function rememberStart(host: Key, { workspace, agent }: Picks): void {
  try {
    localStorage.setItem(`daymark.lastStart.${host}`, JSON.stringify({ workspace, agent }));
  } catch {
    // The storage is full. The New screen then goes by the latest conversation.
  }
}

export function usePicks() {
  const [json, setJson] = useTabText(`start.${useHost().key}`);
  return [parse(json), (next: Picks) => setJson(JSON.stringify(next))] as const;
}
