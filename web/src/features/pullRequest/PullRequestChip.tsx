// Sums up a pull request in one line, and opens its checks and comments.

import { GitMerge, GitPullRequest, GitPullRequestClosed, GitPullRequestDraft } from "lucide-react";
import { lazy, useState } from "react";
import { t } from "../../core/i18n";
import type { CheckState, ConversationId, PullRequest, WorkspaceId } from "../../core/protocol/types";
import { LazySheet } from "../../ui/LazySheet";
import { refreshPullRequests, usePullRequest } from "./usePullRequest";
import "./pullRequest.css";

const Details = lazy(() => import("./Details"));

const ICONS = { open: GitPullRequest, draft: GitPullRequestDraft, merged: GitMerge, closed: GitPullRequestClosed };

interface Place {
  workspace: WorkspaceId;
  conversation?: ConversationId;
}

/** The strip under a conversation's title. It shows nothing until the branch has a pull request. */
export function PullRequestStrip(place: Place) {
  const { status, error } = usePullRequest(place.workspace);
  if (status?.type !== "found") return null;
  return (
    <div className="chip-strip pull-strip">
      <PullRequestChip pull={status.pull_request} error={error} {...place} />
    </div>
  );
}

export function PullRequestChip({ pull, error, ...place }: Place & { pull: PullRequest; error?: unknown }) {
  const [open, setOpen] = useState(false);
  const Icon = ICONS[pull.state];
  const isActive = pull.state === "open" || pull.state === "draft";
  function show() {
    refreshPullRequests();
    setOpen(true);
  }
  return (
    <>
      <button className="chip" onClick={show}>
        <Icon role="img" aria-label={t("pull.name")} />#{pull.number} {t(`pull.state.${pull.state}`)}
        {isActive && <Checks pull={pull} />}
        {isActive && pull.review && pull.review !== "required" && (
          <span className={`tag ${pull.review === "approved" ? "good" : "wary"}`}>
            {t(`pull.review.${pull.review}`)}
          </span>
        )}
      </button>
      {open && (
        <LazySheet title={`#${pull.number} ${pull.title}`} onClose={() => setOpen(false)}>
          <Details pull={pull} error={error} {...place} />
        </LazySheet>
      )}
    </>
  );
}

function Checks({ pull }: { pull: PullRequest }) {
  const count = (state: CheckState) => pull.checks.filter((check) => check.state === state).length;
  if (count("failed")) return <span className="tag bad">{t("pull.failed", { total: count("failed") })}</span>;
  if (count("pending")) return <span className="tag">{t("pull.pending", { total: count("pending") })}</span>;
  if (count("cancelled")) return <span className="tag wary">{t("pull.cancelled", { total: count("cancelled") })}</span>;
  return count("passed") ? <span className="tag good">{t("pull.passed")}</span> : null;
}
