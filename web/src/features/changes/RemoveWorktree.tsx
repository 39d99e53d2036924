// Lists everything that removing a worktree would destroy, and removes it only if that list is still current.

import { useEffect, useState } from "react";
import { useChange, useHost, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Paths, WorkspaceId, Worktree } from "../../core/protocol/types";
import { dropEdits, unsavedPaths } from "../../core/storage/edits";
import { isRefusal, LocalRefusal } from "../../core/tunnel/failure";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { PendingResult } from "../../ui/Split";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { PathList } from "./PathList";

interface Props {
  workspace: WorkspaceId;
  worktree: Worktree;
  onClose: () => void;
}

export function RemoveWorktree({ workspace, worktree, onClose }: Props) {
  const { storage, key } = useHost();
  const change = useChange();
  const { run, busy, error } = useAction();
  const [checks, setChecks] = useState(0);
  const recheck = () => setChecks(checks + 1);
  const { value: losses, error: lossesError } = useQuery("worktree.losses", { workspace }, checks);
  const [unsaved, setUnsaved] = useState<string[]>([]);
  useEffect(
    () => storage.attempt(unsavedPaths(storage, key, workspace).then(setUnsaved)),
    [storage, key, workspace, checks],
  );

  const lists: ["unsaved" | "uncommitted" | "ignored" | "unpushed", Paths | undefined][] = [
    ["unsaved", { first: unsaved, total: unsaved.length }],
    ["uncommitted", losses?.uncommitted],
    ["ignored", losses?.ignored],
    ["unpushed", losses?.unpushed],
  ];
  const warnings = (["detached", "agent", "terminal"] as const).filter((name) => losses?.[name]);
  const force = warnings.length > 0 || lists.some(([name, paths]) => name !== "unsaved" && paths?.total);
  const destroys = force || unsaved.length > 0;

  async function remove(version: string) {
    const outdated = () => {
      recheck();
      return new LocalRefusal("changed", t("worktree.outdated"));
    };
    if ((await unsavedPaths(storage, key, workspace)).some((path) => !unsaved.includes(path))) throw outdated();
    await change("worktree.remove", { workspace, force, version }).catch((refusal: unknown) => {
      throw isRefusal(refusal, "changed", "needs_confirmation") ? outdated() : refusal;
    });
    // Drop the unsaved edits, or a later worktree in the same folder would inherit them.
    storage.attempt(dropEdits(storage, key, workspace));
    toast(t("worktree.removed", worktree));
    onClose();
  }

  return (
    <Sheet title={t("worktree.removeTitle", worktree)} onClose={onClose}>
      {!losses && <PendingResult error={lossesError} retry={recheck} />}
      {losses && (
        <>
          <p>{t(losses.folder_stays ? "worktree.folderStays" : "worktree.removeHint", worktree)}</p>
          {destroys && <p className="caution">{t("worktree.destroys")}</p>}
          {lists.map(
            ([name, paths]) =>
              paths && paths.total > 0 && <PathList key={name} title={t(`worktree.loss.${name}`)} {...paths} />,
          )}
          {warnings.map((name) => (
            <p key={name}>{t(`worktree.loss.${name}`)}</p>
          ))}
          <Problem error={error} />
          <div className="actions fill">
            <button className="button" onClick={onClose}>
              {t("action.cancel")}
            </button>
            <button
              className="button danger"
              data-guarded={[losses.version, ...unsaved, ...warnings].join()}
              disabled={busy}
              onClick={() => run(() => remove(losses.version))}
            >
              {t(destroys ? "worktree.force" : "workspaces.remove")}
            </button>
          </div>
        </>
      )}
    </Sheet>
  );
}
