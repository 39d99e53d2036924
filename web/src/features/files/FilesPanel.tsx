// The Files panel: a folder of the workspace, and the open file.

import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Workspace } from "../../core/protocol/types";
import { upload, uploaded } from "../transfers";
import { visibleControls } from "../../ui/visibleControls";
import { PendingResult, Split } from "../../ui/Split";
import { useTabText } from "../../ui/useTabText";
import { DropZone } from "./DropZone";
import { Edits } from "./edits";
import { EntryMenu, type Target } from "./EntryMenu";
import { Explorer } from "./Explorer";
import { FileView } from "./FileView";
import { folderOf, isWithin, moved } from "./path";
import { useFileRequests } from "./useFileRequests";
import { useRefreshSignal } from "./useRefreshSignal";
import "./files.css";

export default function FilesPanel({ workspace }: { workspace: Workspace }) {
  const host = useHost();
  const canWrite = useCan("transfer.upload", "write");
  const [edits] = useState(() => new Edits(host, workspace.id));
  useEffect(() => edits.start(), [edits]);
  const loaded = useStore(edits.all, Boolean);
  const [folder, setFolder] = useTabText(`folder.${host.key}.${workspace.id}`);
  const [file, setFile] = useTabText(`file.${host.key}.${workspace.id}`);
  const [target, setTarget] = useState<Target>();
  const [ownChanges, setChanges] = useState(0);
  const changes = ownChanges + useStore(uploaded, (counts) => counts[workspace.id] ?? 0);
  const refreshSignal = useRefreshSignal(workspace.id);
  const changed = () => setChanges((count) => count + 1);
  const send = (files: File[]) => upload(host.connection, workspace.id, folder, files);

  const [goal, setGoal] = useState<{ path: string; line: number }>();
  if (goal && goal.path !== file) setGoal(undefined);
  const locating = useFileRequests(workspace.id, ({ path, line, isFolder }) => {
    setFolder(isFolder ? path : folderOf(path));
    setFile(isFolder ? "" : path);
    setGoal(line ? { path, line } : undefined);
  });

  const view = loaded && file && (
    <FileView
      key={file}
      workspace={workspace.id}
      path={file}
      goal={goal}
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
  const detail = locating ? <PendingResult error={undefined} /> : view;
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
