// Asks before discarding, and discards only the versions that the user has seen.

import { useState } from "react";
import { useChange } from "../host/hooks";
import { nameOf } from "../files/path";
import { t } from "../../core/i18n";
import type { ChangedFile } from "../../core/protocol/types";
import { isRefusal, LocalRefusal } from "../../core/tunnel/failure";
import { visibleControls } from "../../ui/visibleControls";
import { Confirm } from "../../ui/Sheet";
import { isNew, type Git } from "./git";
import { PathList } from "./PathList";

export function Discard({ git, files, onClose }: { git: Git; files: ChangedFile[]; onClose: () => void }) {
  const change = useChange();
  // Capture the versions once, because the status keeps updating behind the sheet.
  const [versions] = useState(() =>
    Object.fromEntries(files.map(({ path, version }) => [path, git.reviewed.get(path) ?? version ?? ""])),
  );
  const paths = files.map(({ path }) => path);
  const created = files.filter(isNew).length;

  async function discard() {
    try {
      await git.attempt(() => change("git.discard", { workspace: git.workspace, paths, versions }));
    } catch (refusal) {
      if (!isRefusal(refusal, "changed")) throw refusal;
      // Report in the panel and let the sheet close, so that the user can review the new changes.
      git.fail(new LocalRefusal("changed", t("changes.discardOutdated")));
    }
    git.forgetReviewed(paths);
  }

  return (
    <Confirm
      title={t("changes.discardTitle", { count: files.length, name: visibleControls(nameOf(paths[0] ?? "")) })}
      verb={t("changes.discard")}
      act={discard}
      more={paths.length > 1 && <PathList title={t("changes.group.unstaged")} first={paths} total={paths.length} />}
      onClose={onClose}
    >
      {created > 0 && `${t("changes.discardUntracked", { count: created })} `}
      {t(files.every(({ nested }) => nested) ? "changes.discardSubmodule" : "changes.discardHint")}
    </Confirm>
  );
}
