// Shows a notice about conflicts or an unfinished git operation, such as a rebase, and offers to abort it.

import { useState } from "react";
import { useChange } from "../host/hooks";
import { t } from "../../core/i18n";
import { Confirm } from "../../ui/Sheet";
import { isConflicted, type Git } from "./git";

export function Stopped({ git }: { git: Git }) {
  const { operation, unstaged } = git.status;
  const [aborting, setAborting] = useState(false);
  const change = useChange();
  const count = unstaged.filter(isConflicted).length;
  if (!operation && !count) return null;

  const next = operation === "rebase" ? "changes.thenContinue" : "changes.thenCommit";
  return (
    <>
      <div className="caution split-notice stopped">
        <p className="grow" role="status">
          {operation && <strong>{t(`changes.stopped.${operation}`)} </strong>}
          {count ? t("changes.conflicts", { count }) : t(next)}
        </p>
        {operation && git.canWrite && (
          <button className="button small" disabled={git.blocked} onClick={() => setAborting(true)}>
            {t("changes.abort")}
          </button>
        )}
      </div>
      {aborting && (
        <Confirm
          title={t("changes.abortTitle")}
          verb={t("changes.abort")}
          act={() => git.attempt(() => change("git.abort", { workspace: git.workspace }))}
          onClose={() => setAborting(false)}
        >
          {t("changes.abortHint")}
        </Confirm>
      )}
    </>
  );
}
