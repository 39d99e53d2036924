// The Files panel: a folder of the workspace, and the open file.

import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Workspace } from "../../core/protocol/types";
import { upload, uploaded } from "../transfers";
import { visibleControls } from "../../ui/visibleControls";
import { Split } from "../../ui/Split";
import { useTabText } from "../../ui/useTabText";
import { DropZone } from "./DropZone";
import { Edits } from "./edits";
import { EntryMenu, type Target } from "./EntryMenu";
import { Explorer } from "./Explorer";
import { FileView } from "./FileView";
import { isWithin, moved } from "./path";
import { useRefreshSignal } from "./useRefreshSignal";
import "./files.css";

export default function FilesPanel({ workspace }: { workspace: Workspace }) {
  const host = useHost();
  const canWrite = useCan("transfer.upload", "write");
  const [edits] = useState(() => new Edits(host, workspace.id));
  useEffect(() => edits.start(), [edits]);
  const loaded = useStore(edits.all, Boolean);
  const [folder, setFolder] = useTabText(`folder.${workspace.id}`);
  const [file, setFile] = useTabText(`file.${workspace.id}`);
  const [target, setTarget] = useState<Target>();
  const [ownChanges, setChanges] = useState(0);
  const changes = ownChanges + useStore(uploaded, (counts) => counts[workspace.id] ?? 0);
  const refreshSignal = useRefreshSignal(workspace.id);
  const changed = () => setChanges((count) => count + 1);
  const send = (files: File[]) => upload(workspace.id, folder, files);

  const detail = loaded && file && (
    <FileView
      key={file}
      workspace={workspace.id}
      path={file}
      edits={edits}
      version={refreshSignal + changes}
      onSaved={changed}
      onCopied={(copy) => {
        setFile(copy);
        changed();
      }}
      onMenu={() => setTarget({ path: file, kind: "file" })}
      onClose={() => setFile("")}
    />
  );
  return (
    <DropZone folder={visibleControls(folder || workspace.name)} onFiles={canWrite ? send : undefined}>
      <Split detail={detail} hint={t("files.pick")}>
        <Explorer
          workspace={workspace}
          folder={folder}
          file={file}
          edits={edits}
          refreshSignal={refreshSignal}
          changes={changes}
          onFolder={setFolder}
          onFile={setFile}
          onMenu={setTarget}
          onUpload={send}
          onChanged={changed}
        />
      </Split>
      {target && (
        <EntryMenu
          workspace={workspace.id}
          target={target}
          edits={edits}
          onRenamed={(to) => {
            edits.move(target.path, to);
            setFile(moved(file, target.path, to));
            changed();
          }}
          onDeleted={() => {
            edits.drop(target.path);
            if (isWithin(file, target.path)) setFile("");
            changed();
          }}
          onClose={() => setTarget(undefined)}
        />
      )}
    </DropZone>
  );
}
