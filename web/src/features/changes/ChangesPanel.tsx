// The Changes panel: a repository's uncommitted changes, its history, and the review of a worktree.

import { X } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import { explain } from "../../core/i18n/explain";
import type { ConversationId, Workspace } from "../../core/protocol/types";
import { Command } from "../../ui/Copy";
import { IconButton } from "../../ui/IconButton";
import { Empty } from "../../ui/Page";
import { Segments } from "../../ui/Segments";
import { Confirm } from "../../ui/Sheet";
import { PendingResult, Split } from "../../ui/Split";
import { BranchBar } from "./BranchBar";
import { FileDiff } from "./FileDiff";
import { useGit, type Git, type Opened } from "./git";
import { History } from "./History";
import { Review } from "./Review";
import { Stopped } from "./Stopped";
import { Uncommitted } from "./Uncommitted";
import "./changes.css";

type View = "uncommitted" | "review" | "history";

export default function ChangesPanel({
  workspace,
  conversation,
}: {
  workspace: Workspace;
  conversation?: ConversationId;
}) {
  const { git, error, busy, failure, markers, dismiss, refresh } = useGit(workspace.id);
  const [view, setView] = useState<View>("uncommitted");
  const [chosen, setOpened] = useState<Opened>();

  if (git === undefined) return <PendingResult error={error} retry={refresh} />;
  if (git === null) {
    return (
      <Empty title={t("changes.noRepository")} hint={t("changes.noRepositoryHint")}>
        <Command text="git init" />
      </Empty>
    );
  }

  const { worktree } = workspace;
  const views: [View, string][] = [["uncommitted", t("changes.uncommitted")]];
  if (worktree) views.push(["review", t("worktree.review")]);
  views.push(["history", t("history.title")]);

  const opened = chosen && refreshOpened(chosen, git);
  if (chosen && !opened) setOpened(undefined);
  const list = { git, opened, onOpen: setOpened };
  const detail = opened && (
    <FileDiff
      key={JSON.stringify([opened.compare, opened.file.path])}
      git={git}
      opened={opened}
      conversation={conversation}
      onOpen={setOpened}
    />
  );
  return (
    <div className="changes" aria-busy={busy}>
      {Boolean(failure) && (
        <div className="problem split-notice failure">
          <p className="grow" role="alert">
            {explain(failure)}
          </p>
          <IconButton icon={X} label={t("action.dismiss")} onClick={dismiss} />
        </div>
      )}
      <Split detail={detail} hint={t("changes.pick")}>
        <BranchBar git={git} fixed={Boolean(worktree)} conversation={conversation} />
        <Stopped git={git} />
        <Segments
          options={views}
          value={view}
          onChange={(next) => {
            setView(next);
            setOpened(undefined);
          }}
        />
        {view === "uncommitted" && <Uncommitted {...list} />}
        {view === "review" && worktree && <Review {...list} worktree={worktree} />}
        {view === "history" && <History key={git.status.head} {...list} />}
      </Split>
      {markers && (
        <Confirm
          title={t("changes.markers.title")}
          verb={t(`changes.markers.${markers.action}`)}
          act={() => git.attempt(() => markers.work(true))}
          onClose={dismiss}
        >
          {explain(markers.refusal)}
        </Confirm>
      )}
    </div>
  );
}

/**
 * Updates the open file from the latest status. If it has left its list, for example by being staged, the
 * next file opens instead.
 */
function refreshOpened(opened: Opened, { status }: Git): Opened | undefined {
  const { compare, file, siblings } = opened;
  if (compare.type !== "staged" && compare.type !== "unstaged") return opened;
  const now = new Map(status[compare.type].map((it) => [it.path, it]));
  const next = siblings.slice(siblings.indexOf(file)).find(({ path }) => now.has(path));
  const current = next && now.get(next.path);
  return current && { compare, file: current, siblings: status[compare.type] };
}
