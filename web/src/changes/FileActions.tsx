// Staging, unstaging and discarding.

import { Check, Minus, Plus, Undo2 } from "lucide-react";
import { useState } from "react";
import { useChange } from "../app/host";
import { nameOf } from "../files/path";
import { t } from "../i18n";
import type { ChangedFile } from "../protocol/types";
import { IconButton } from "../ui/IconButton";
import { legible } from "../ui/legible";
import { Confirm } from "../ui/Sheet";
import { isConflicted, pathsOf, type Git } from "./git";

const ICONS = { stage: Plus, unstage: Minus, resolve: Check };

interface Props {
  git: Git;
  file: ChangedFile;
  staged: boolean;
  /** With words, rather than as icons in a row. */
  worded?: boolean;
}

export function FileActions({ git, file, staged, worded }: Props) {
  const [[discarding, setDiscarding], change] = [useState(false), useChange()];
  if (!git.writes) return null;
  const [name, verb] = [legible(file.path), staged ? "unstage" : isConflicted(file) ? "resolve" : "stage"] as const;
  const params = { workspace: git.workspace, paths: pathsOf([file]) };
  const move = {
    disabled: git.blocked,
    onClick: () => git.run(() => change(staged ? "git.unstage" : "git.stage", params)),
  };
  const discard = { disabled: git.blocked, onClick: () => setDiscarding(true) };
  return (
    <>
      {worded ? (
        <div className="actions fill">
          {verb === "stage" && (
            <button className="button danger" {...discard}>
              {t("changes.discard")}
            </button>
          )}
          <button className="button" {...move}>
            {t(`changes.${verb}`)}
          </button>
        </div>
      ) : (
        <>
          {verb === "stage" && <IconButton icon={Undo2} label={t("changes.discardNamed", { name })} {...discard} />}
          <IconButton icon={ICONS[verb]} label={t(`changes.${verb}Named`, { name })} {...move} />
        </>
      )}
      {discarding && <Discard git={git} files={[file]} onClose={() => setDiscarding(false)} />}
    </>
  );
}

export function Discard({ git, files, onClose }: { git: Git; files: ChangedFile[]; onClose: () => void }) {
  const change = useChange();
  const paths = files.map(({ path }) => path);
  const untracked = files.filter((file) => file.change === "untracked").length;
  return (
    <Confirm
      title={t("changes.discardTitle", { count: files.length, name: legible(nameOf(paths[0] ?? "")) })}
      verb={t("changes.discard")}
      act={() => git.attempt(() => change("git.discard", { workspace: git.workspace, paths }))}
      onClose={onClose}
    >
      {untracked > 0 && `${t("changes.discardUntracked", { count: untracked })} `}
      {t("changes.discardHint")}
    </Confirm>
  );
}
