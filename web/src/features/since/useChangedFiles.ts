// Finds the files that some turns changed.

import { href } from "../../core/navigation/route";
import type { ConversationDigest, Summary } from "../../core/protocol/types";
import { useHost, useOverview, useQuery } from "../host/hooks";

interface FileLink {
  path: string;
  link: string;
  /** Call this when the link is followed. */
  prepare?: () => void;
}

export function useChangedFiles({ id, workspace }: Summary, { first_turn, turns }: ConversationDigest): FileLink[] {
  const host = useHost().key;
  const folder = `${useOverview().workspaces?.find((it) => it.id === workspace)?.path ?? ""}/`;
  const last = turns.at(-1);
  const range = first_turn && last ? { conversation: id, after: first_turn, through: last.after } : null;
  const edits = useQuery("transcript.edits", range).value ?? [];
  return edits.map(({ path, order }) => ({
    path: path.startsWith(folder) ? path.slice(folder.length) : path,
    link: href({ page: "conversation", host, id, order }),
  }));
}
