// The menu for a file or folder: download, rename, revert and delete.

import { Download, Pencil, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import type { FileKind, WorkspaceId } from "../../core/protocol/types";
import { download } from "../transfers";
import { visibleControls } from "../../ui/visibleControls";
import { MenuItem } from "../../ui/MenuItem";
import { Confirm, Sheet } from "../../ui/Sheet";
import type { Edits } from "./edits";
import { NameSheet } from "./NameSheet";
import { nameOf } from "./path";

export interface Target {
  path: string;
  kind: FileKind;
}

interface Props {
  workspace: WorkspaceId;
  target: Target;
  edits: Edits;
  onRenamed: (to: string) => void;
  onDeleted: () => void;
  onClose: () => void;
}

export function EntryMenu({ workspace, target: { path, kind }, edits, onRenamed, onDeleted, onClose }: Props) {
  const [step, setStep] = useState<"rename" | "delete" | "revert">();
  const canWrite = useCan("file.rename", "write");
  const { connection } = useHost();
  const change = useChange();
  const name = visibleControls(nameOf(path));
  const recursive = kind === "folder";

  if (step === "rename") {
    return (
      <NameSheet
        title={t("files.renameTitle", { name })}
        verb={t("files.rename")}
        hint={t("files.renameHint")}
        initial={path}
        act={(to) => change("file.rename", { workspace, from: path, to }).then(() => onRenamed(to))}
        onClose={onClose}
      />
    );
  }
  if (step === "delete") {
    return (
      <Confirm
        title={t("files.deleteTitle", { name })}
        verb={t("action.delete")}
        act={() => change("file.delete", { workspace, path, recursive }).then(onDeleted)}
        onClose={onClose}
      >
        {t(recursive ? "files.deleteFolder" : "files.deleteFile")}
        {edits.within(path).length > 0 && ` ${t("files.deleteUnsaved")}`}
      </Confirm>
    );
  }
  if (step === "revert") return <Revert path={path} edits={edits} onClose={onClose} />;
  return (
    <Sheet title={name} onClose={onClose}>
      <div className="card">
        {kind === "file" && (
          <MenuItem
            icon={Download}
            label={t("files.download")}
            onClick={() => {
              void download(connection, workspace, path);
              onClose();
            }}
          />
        )}
        {canWrite && <MenuItem icon={Pencil} label={t("files.rename")} onClick={() => setStep("rename")} />}
        {edits.get(path) && <MenuItem icon={Undo2} label={t("files.revert")} onClick={() => setStep("revert")} />}
        {canWrite && <MenuItem icon={Trash2} label={t("action.delete")} danger onClick={() => setStep("delete")} />}
      </div>
    </Sheet>
  );
}

export function Revert({ path, edits, onClose }: { path: string } & Pick<Props, "edits" | "onClose">) {
  return (
    <Confirm
      title={t("files.revertTitle")}
      verb={t("files.revert")}
      act={() => Promise.resolve(edits.drop(path))}
      onClose={onClose}
    >
      {t("files.revertHint", { name: visibleControls(nameOf(path)) })}
    </Confirm>
  );
}
