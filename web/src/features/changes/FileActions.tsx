// The buttons that stage, unstage or discard one file.

import { Check, Minus, Plus, Undo2 } from "lucide-react";
import { useState } from "react";
import { useChange } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ChangedFile } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { visibleControls } from "../../ui/visibleControls";
import { Discard } from "./Discard";
import { canDiscard, canStage, isConflicted, pathsOf, type Git } from "./git";

const ICONS = { stage: Plus, unstage: Minus, resolve: Check };

interface Props {
  git: Git;
  file: ChangedFile;
  staged: boolean;
  /** Shows labelled buttons instead of icons. */
  labelled?: boolean;
}

export function FileActions({ git, file, staged, labelled }: Props) {
  const [discarding, setDiscarding] = useState(false);
  const change = useChange();
  if (!git.canWrite || !canStage(file)) return null;
  const name = visibleControls(file.path);
  const stageVerb = isConflicted(file) ? "resolve" : "stage";
  const verb = staged ? "unstage" : stageVerb;
  const params = { workspace: git.workspace, paths: pathsOf([file]) };
  const move = {
    disabled: git.blocked,
    onClick: () =>
      staged
        ? git.run(() => change("git.unstage", params))
        : git.runCheckingMarkers("resolve", (allow_markers) => change("git.stage", { ...params, allow_markers })),
  };
  const showsDiscard = !staged && canDiscard(file);
  const discard = { disabled: git.blocked, onClick: () => setDiscarding(true) };
  return (
    <>
      {labelled ? (
        <div className="actions fill" data-guarded>
          {showsDiscard && (
            <button className="button danger" data-guarded={git.reviewed.get(file.path) ?? ""} {...discard}>
              {t("changes.discard")}
            </button>
          )}
          <button className="button" {...move}>
            {t(`changes.${verb}`)}
          </button>
        </div>
      ) : (
        <>
          {showsDiscard && <IconButton icon={Undo2} label={t("changes.discardNamed", { name })} {...discard} />}
          <IconButton
            icon={ICONS[verb]}
            label={t(`changes.${verb}Named`, { name })}
            data-guarded={verb === "resolve" || undefined}
            {...move}
          />
        </>
      )}
      {discarding && <Discard git={git} files={[file]} onClose={() => setDiscarding(false)} />}
    </>
  );
}
