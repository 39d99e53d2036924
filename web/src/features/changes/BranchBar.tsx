// Shows the current branch and how far it is ahead of or behind its upstream, with Pull, Push and its pull request.

import { ArrowDown, ArrowUp, ChevronDown, GitBranch } from "lucide-react";
import { useState } from "react";
import { useChange } from "../host/hooks";
import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import type { ConversationId } from "../../core/protocol/types";
import { toast } from "../../ui/Toasts";
import { Publishing } from "../pullRequest/Publishing";
import { refreshPullRequests } from "../pullRequest/usePullRequest";
import { Branches } from "./Branches";
import type { Git } from "./git";

interface Props {
  git: Git;
  /** Forbids switching. It is set for a worktree, because merging a worktree merges its branch. */
  fixed: boolean;
  conversation?: ConversationId;
}

export function BranchBar({ git, fixed, conversation }: Props) {
  const { workspace, canWrite, blocked, status } = git;
  const { branch, head, upstream, ahead, behind } = status;
  const [choosing, setChoosing] = useState(false);
  const [pushed, setPushed] = useState<{ branch: string; links: string[] }>();
  const change = useChange();
  const name = branch ?? t("branches.detached", { commit: head?.slice(0, 7) ?? "" });
  async function pull() {
    await change("git.pull", { workspace });
    toast(t("branches.pullDone", { branch: name }));
  }
  async function push() {
    // A host of an earlier version sends no links.
    const { links = [] } = (await change("git.push", { workspace })) as { links?: string[] };
    setPushed({ branch: name, links });
    refreshPullRequests();
    toast(t("branches.pushDone", { branch: name }));
  }
  const syncBlocked = blocked || status.operation !== null;
  const upstreamText = canWrite ? upstream : upstream && t("branches.standing", { upstream, ahead, behind });

  return (
    <>
      <div className="strip">
        <button className="branch" aria-label={t("branches.current", { name })} onClick={() => setChoosing(true)}>
          <GitBranch />
          <span>
            <strong className="clip">{name}</strong>
            {branch && (
              <span className="soft clip">{head ? (upstreamText ?? t("branches.local")) : t("history.none")}</span>
            )}
          </span>
          <ChevronDown />
        </button>
        {canWrite && branch && upstream && (
          <button className="button small" data-guarded disabled={syncBlocked} onClick={() => git.run(pull)}>
            <ArrowDown />
            {t("branches.pull")} {behind > 0 && number(behind)}
          </button>
        )}
        {canWrite && branch && head && (
          <button className="button small" data-guarded disabled={syncBlocked} onClick={() => git.run(push)}>
            <ArrowUp />
            {t("branches.push")} {ahead > 0 && number(ahead)}
          </button>
        )}
        {choosing && <Branches git={git} canSwitch={canWrite && !fixed} onClose={() => setChoosing(false)} />}
      </div>
      {branch && head && (
        <Publishing
          key={branch}
          workspace={workspace}
          conversation={conversation}
          branch={branch}
          links={pushed?.branch === branch ? pushed.links : []}
        />
      )}
    </>
  );
}
