// Fetches one file's diff from git, keeps it up to date, and offers git's actions on it.

import { useEffect, useState } from "react";
import { useCan, useChange, useQuery } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import { t } from "../../core/i18n";
import type { ChangedFile, ConversationId, HunkAction, Patch } from "../../core/protocol/types";
import { DiffPane } from "./DiffPane";
import { FileActions } from "./FileActions";
import { canStage, viewedMark, type Git, type Opened } from "./git";
import type { HunkActions } from "./Hunks";

/** A longer diff is too expensive to poll. */
const MAX_POLLED = 32 << 10;

interface Props {
  git: Git;
  opened: Opened;
  conversation?: ConversationId;
  onOpen: (opened?: Opened) => void;
}

export function FileDiff({ git, opened, conversation, onOpen }: Props) {
  const { compare, file, siblings } = opened;
  const { path, from } = file;
  const params = { workspace: git.workspace, compare, path, from };
  // A long diff is fetched again only when the status shows that the file has changed.
  const [listed, setListed] = useState({ version: file.version, changes: 0 });
  if (listed.version !== file.version) setListed({ version: file.version, changes: listed.changes + 1 });
  const [watched, setWatched] = useState<{ patch?: Patch; changes: number }>({ changes: 0 });
  const fixed = compare.type === "commit";
  const { value, error } = useQuery("git.diff", params, fixed ? 0 : git.version + listed.changes + watched.changes);
  // The host watches a short diff, which also shows changes that the status does not, such as to a staged copy.
  // After a failure, that shows when the diff can be read again.
  const isShort = !fixed && (value ? value.text.length <= MAX_POLLED : Boolean(error));
  const latest = usePolledQuery("git.diff", isShort && git.pollEvery ? params : null, git.pollEvery).value;
  if (latest !== watched.patch)
    setWatched({ patch: latest, changes: watched.changes + Number(latest?.text !== value?.text) });
  const { markReviewed } = git;
  useEffect(() => {
    if (value?.version) markReviewed(path, value.version);
  }, [markReviewed, path, value]);

  const staged = compare.type === "staged";
  const canAct = git.canWrite && canStage(file) && (staged || compare.type === "unstaged");
  const isEdit = !file.nested && (file.change === "modified" || (staged && file.change === "renamed"));
  const canActOnHunks = useCan("git.hunk", "write") && canAct && isEdit;
  const change = useChange();
  const act = (action: HunkAction, hunk: string) =>
    change("git.hunk", { workspace: git.workspace, path, hunk, action });
  const verb = staged ? "unstage" : "stage";
  const hunks: HunkActions = {
    disabled: git.blocked,
    move: { verb, act: (hunk) => git.run(() => act(verb, hunk)) },
    revert: staged ? undefined : (hunk) => git.attempt(() => act("revert", hunk)),
    onOutdated: git.fail,
  };
  // The open file is marked at the version that is on screen, which the list may be ahead of.
  const markOf = (it: ChangedFile) =>
    viewedMark(git, compare, it.path === path ? { ...it, version: value?.version ?? it.version } : it);
  const version = fixed ? t("comments.inCommit", { commit: compare.commit.slice(0, 7) }) : undefined;

  return (
    <DiffPane
      file={file}
      siblings={siblings}
      onOpen={(next) => onOpen(next && { ...opened, file: next })}
      diff={{ value, error }}
      kind={staged ? t("changes.group.staged") : t(`changes.kind.${file.change}`)}
      markOf={markOf}
      commenting={conversation ? { conversation, turns: {}, version } : undefined}
      hunks={canActOnHunks ? hunks : undefined}
      actions={canAct && <FileActions git={git} file={file} staged={staged} labelled />}
    />
  );
}
