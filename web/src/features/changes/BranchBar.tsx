// Shows the current branch and how far it is ahead of or behind its upstream, with Pull and Push.

import { ArrowDown, ArrowUp, ChevronDown, GitBranch } from "lucide-react";
import { useState } from "react";
import { useChange } from "../host/hooks";
import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import { toast } from "../../ui/Toasts";
import { Branches } from "./Branches";
import type { Git } from "./git";

/** `fixed` forbids switching. It is set for a worktree, because merging a worktree merges its branch. */
export function BranchBar({ git, fixed }: { git: Git; fixed: boolean }) {
  const { workspace, canWrite, blocked, status } = git;
  const { branch, head, upstream, ahead, behind } = status;
  const [choosing, setChoosing] = useState(false);
  const change = useChange();
  const name = branch ?? t("branches.detached", { commit: head?.slice(0, 7) ?? "" });
  const pushOrPull = (way: "push" | "pull") =>
    git.run(() => change(`git.${way}`, { workspace }).then(() => toast(t(`branches.${way}Done`, { branch: name }))));
  const syncBlocked = blocked || status.operation !== null;
  const upstreamText = canWrite ? upstream : upstream && t("branches.standing", { upstream, ahead, behind });

  return (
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
        <button className="button small" data-guarded disabled={syncBlocked} onClick={() => pushOrPull("pull")}>
          <ArrowDown />
          {t("branches.pull")} {behind > 0 && number(behind)}
        </button>
      )}
      {canWrite && branch && head && (
        <button className="button small" data-guarded disabled={syncBlocked} onClick={() => pushOrPull("push")}>
          <ArrowUp />
          {t("branches.push")} {ahead > 0 && number(ahead)}
        </button>
      )}
      {choosing && <Branches git={git} canSwitch={canWrite && !fixed} onClose={() => setChoosing(false)} />}
    </div>
  );
}
