// Confirms the removal of a worktree, and asks a second time if the host finds work that would be lost.

import { useState } from "react";
import { useChange } from "../app/host";
import { t } from "../i18n";
import type { WorkspaceId, Worktree } from "../protocol/types";
import { isRefusal } from "../tunnel/failure";
import { Problem } from "../ui/Page";
import { Sheet } from "../ui/Sheet";
import { toast } from "../ui/Toasts";
import { useAction } from "../ui/useAction";

interface Props {
  workspace: WorkspaceId;
  worktree: Worktree;
  onClose: () => void;
}

export function RemoveWorktree({ workspace, worktree, onClose }: Props) {
  const [[force, setForce], change, { run, busy, error }] = [useState(false), useChange(), useAction()];
  async function remove() {
    try {
      await change("worktree.remove", { workspace, force });
    } catch (refusal) {
      if (!force && isRefusal(refusal, "needs_confirmation")) return setForce(true);
      throw refusal;
    }
    toast(t("worktree.removed", worktree));
    onClose();
  }
  const cancel = (
    <button key="cancel" className="button" onClick={onClose}>
      {t("action.cancel")}
    </button>
  );
  const confirm = (
    <button key={String(force)} className="button danger" disabled={busy} onClick={() => run(remove)}>
      {t(force ? "worktree.force" : "workspaces.remove")}
    </button>
  );
  return (
    <Sheet title={t("worktree.removeTitle", worktree)} onClose={onClose}>
      <p>{t("worktree.removeHint")}</p>
      <Problem error={error ?? (force && t("worktree.uncommitted"))} />
      {/* They swap places, so that a double tap cannot answer the second question too. */}
      <div className="actions fill">{force ? [confirm, cancel] : [cancel, confirm]}</div>
    </Sheet>
  );
}
