// Shows a worktree's changes since it left its base branch, with the buttons to merge and remove it.

import { useState } from "react";
import { useChange } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import { t } from "../../core/i18n";
import type { Worktree } from "../../core/protocol/types";
import { Empty, Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { PendingResult } from "../../ui/Split";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { FileRows, type ListProps } from "./FileRows";
import type { Git } from "./git";
import { RemoveWorktree } from "./RemoveWorktree";

const compare = { type: "base" } as const;

export function Review({ git, worktree, ...list }: ListProps & { worktree: Worktree }) {
  const { workspace } = git;
  const { value, error } = usePolledQuery("git.files", { workspace, compare }, git.pollEvery, git.version);
  const [step, setStep] = useState<"merge" | "remove">();
  const onClose = () => setStep(undefined);
  return (
    <>
      {!value && <PendingResult error={error} />}
      {value?.files.length === 0 && <Empty title={t("worktree.same", worktree)} hint={t("worktree.sameHint")} />}
      {value && value.files.length > 0 && (
        <section className="split-scroll" aria-label={t("worktree.against", worktree)}>
          <header className="group-head">
            <h2 className="heading clip">{t("worktree.against", worktree)}</h2>
          </header>
          <FileRows git={git} compare={compare} {...value} {...list} />
        </section>
      )}
      {git.canWrite && (
        <div className="split-foot">
          <div className="actions fill">
            <button className="button danger" disabled={git.blocked} onClick={() => setStep("remove")}>
              {t("worktree.remove")}
            </button>
            <button className="button primary" disabled={git.blocked} onClick={() => setStep("merge")}>
              {t("worktree.merge", worktree)}
            </button>
          </div>
        </div>
      )}
      {step === "merge" && <Merge git={git} worktree={worktree} onClose={onClose} />}
      {step === "remove" && <RemoveWorktree workspace={workspace} worktree={worktree} onClose={onClose} />}
    </>
  );
}

interface Props {
  git: Git;
  worktree: Worktree;
  onClose: () => void;
}

function Merge({ git, worktree, onClose }: Props) {
  const change = useChange();
  const { run, busy, error } = useAction();
  // An agent may have switched or renamed the branch. The sheet names the actual branch and merges only that
  // one.
  const [branch] = useState(git.status.branch ?? worktree.branch);
  const names = { branch, base: worktree.base };
  async function merge() {
    await git.attempt(async () => {
      const { commits } = await change("worktree.merge", { workspace: git.workspace, branch });
      toast(t(commits ? "worktree.merged" : "worktree.nothingMerged", names));
    });
    onClose();
  }
  return (
    <Sheet title={t("worktree.mergeTitle", names)} onClose={onClose}>
      <p>{t("worktree.mergeHint", names)}</p>
      {branch !== worktree.branch && (
        <p className="caution">{t("worktree.otherBranch", { branch, own: worktree.branch })}</p>
      )}
      {git.status.staged.length + git.status.unstaged.length > 0 && <p className="caution">{t("worktree.leftOut")}</p>}
      <Problem error={error} />
      <button className="button primary" data-guarded disabled={busy} onClick={() => run(merge)}>
        {t("worktree.mergeGo")}
      </button>
    </Sheet>
  );
}
