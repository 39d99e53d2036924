// Finds the files that some turns changed: from the turns' snapshots, or else from the agent's own edits.

import { href } from "../../core/navigation/route";
import type { ConversationDigest, Summary } from "../../core/protocol/types";
import { setPlace } from "../changes/place";
import { useHost, useOverview, useQuery } from "../host/hooks";

interface FileLink {
  path: string;
  link: string;
  /** Call this when the link is followed. */
  prepare?: () => void;
}

export function useChangedFiles({ id, workspace }: Summary, digest: ConversationDigest): FileLink[] {
  const conversation = { page: "conversation", host: useHost().key, id } as const;
  const folder = `${useOverview().workspaces?.find((it) => it.id === workspace)?.path ?? ""}/`;
  const { first_turn, count, turns } = digest;
  const latest = turns.at(-1);

  const listed = useQuery("turn.list", first_turn ? { conversation: id, order: first_turn, limit: 1 } : null);
  const first = listed.value?.turns[0]?.number;
  const snapshots = useQuery("turn.files", first ? { conversation: id, turns: { first } } : null, latest?.revision);
  const saved = snapshots.value?.files ?? [];

  // A turn that is still running is skipped too.
  const hasEnded = (turn: number) => first !== undefined && turn < first + count;
  const lacksSnapshots = Boolean(listed.error ?? snapshots.error ?? snapshots.value?.skipped.some(hasEnded));
  const range = first_turn && latest && { conversation: id, after: first_turn, through: latest.after };
  const edits = useQuery("transcript.edits", lacksSnapshots && range ? range : null).value ?? [];

  const links = new Map<string, FileLink>();
  for (const edit of lacksSnapshots ? edits : []) {
    const path = edit.path.startsWith(folder) ? edit.path.slice(folder.length) : edit.path;
    links.set(path, { path, link: href({ ...conversation, order: edit.order }) });
  }
  for (const { path } of saved) {
    const prepare = () => setPlace(id, { view: "turns", turns: count === 1 ? first : "all", file: path });
    links.set(path, { path, link: href({ ...conversation, tool: "changes" }), prepare });
  }
  return [...links.values()];
}
