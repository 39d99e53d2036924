// The Changes panel: what a conversation's turns changed, a repository's uncommitted changes and history, and
// the review of a worktree.

import { X } from "lucide-react";
import { useState } from "react";
import { useCan } from "../host/hooks";
import CommentsBar from "../review/CommentsBar";
import { TurnDiff } from "../review/TurnDiff";
import { TurnList } from "../review/TurnList";
import { useTurns } from "../review/useTurns";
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
import { setPlace, usePlace, type Place } from "./place";
import { Review } from "./Review";
import { Stopped } from "./Stopped";
import { Uncommitted } from "./Uncommitted";
import "./changes.css";

type View = NonNullable<Place["view"]>;

export default function ChangesPanel({
  workspace,
  conversation,
}: {
  workspace: Workspace;
  conversation?: ConversationId;
}) {
  const { git, error, busy, failure, markers, dismiss, refresh } = useGit(workspace.id);
  const { worktree } = workspace;
  const owner = conversation ?? workspace.id;
  const place = usePlace(owner);
  const hasTurns = useCan("turn.files", "read") && conversation !== undefined;
  const views: [View, string][] = [["uncommitted", t("changes.uncommitted")]];
  if (hasTurns) views.unshift(["turns", t("review.turns")]);
  if (git && worktree) views.push(["review", t("worktree.review")]);
  if (git) views.push(["history", t("history.title")]);
  const view = views.find(([it]) => it === place.view)?.[0] ?? (git === null && hasTurns ? "turns" : "uncommitted");
  const turns = useTurns(workspace.id, view === "turns" ? conversation : undefined, place);

  // `null` until git has answered, and the file that the place names can be found.
  const [chosen, setChosen] = useState<Opened | null | undefined>(null);
  if (git && chosen === null) setChosen(restoreOpened(place, git));
  const opened = git && chosen && !turns ? refreshOpened(chosen, git) : undefined;
  if (chosen && !opened) setChosen(undefined);
  function onOpen(next?: Opened) {
    setChosen(next);
    setPlace(owner, { view, turns: place.turns, file: next?.file.path, staged: next?.compare.type === "staged" });
  }
  function onView(next: View) {
    setChosen(undefined);
    setPlace(owner, { view: next, turns: place.turns });
  }

  const noRepository = (
    <Empty title={t("changes.noRepository")} hint={t("changes.noRepositoryHint")}>
      <Command text="git init" />
    </Empty>
  );
  const withoutGit = git === null ? noRepository : <PendingResult error={error} retry={refresh} />;
  if (!git && !hasTurns) return withoutGit;

  const list = git && { git, opened, onOpen };
  const gitDetail = git && opened && (
    <FileDiff
      key={JSON.stringify([opened.compare, opened.file.path])}
      git={git}
      opened={opened}
      conversation={conversation}
      onOpen={onOpen}
    />
  );
  const turnDetail = turns?.file && (
    <TurnDiff key={JSON.stringify([turns.range, turns.file.path])} turns={turns} file={turns.file} />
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
      <Split detail={turnDetail ?? gitDetail} hint={t("changes.pick")}>
        {git && <BranchBar git={git} fixed={Boolean(worktree)} conversation={conversation} />}
        {git && <Stopped git={git} />}
        <Segments options={views} value={view} onChange={onView} />
        {turns && <TurnList turns={turns} />}
        {!turns && !git && withoutGit}
        {list && view === "uncommitted" && <Uncommitted {...list} />}
        {list && view === "review" && worktree && <Review {...list} worktree={worktree} />}
        {list && view === "history" && <History key={list.git.status.head} {...list} />}
      </Split>
      {conversation && <CommentsBar conversation={conversation} onSent={turns?.onCommentsSent} />}
      {git && markers && (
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

/** Opens the uncommitted file that was open before the panel was last unmounted. */
function restoreOpened(place: Place, { status }: Git): Opened | undefined {
  const type = place.staged ? "staged" : "unstaged";
  const file = place.view === "uncommitted" && status[type].find(({ path }) => path === place.file);
  return file ? { compare: { type }, file, siblings: status[type] } : undefined;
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
