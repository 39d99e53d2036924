// The open file: its text to edit, a preview, or an offer to download it.

import { Code, Ellipsis, Eye } from "lucide-react";
import { lazy, Suspense, useEffect, useState } from "react";
import { useStore } from "zustand";
import { useCan, useHost } from "../app/host";
import { t } from "../i18n";
import { size } from "../i18n/format";
import type { WorkspaceId } from "../protocol/types";
import { download } from "../transfers";
import { IconButton } from "../ui/IconButton";
import { legible } from "../ui/legible";
import { Empty } from "../ui/Page";
import { Awaited, DetailBar } from "../ui/Split";
import { useAction } from "../ui/useAction";
import { MAX_EDITS, type Edits } from "./edits";
import { OpenFile } from "./openFile";
import { folderOf, nameOf } from "./path";
import { hasRendering, isPicture, Picture, Rendering } from "./Preview";

const Editor = lazy(() => import("./Editor"));
const Conflict = lazy(() => import("./Conflict"));

interface Props {
  workspace: WorkspaceId;
  path: string;
  edits: Edits;
  version: number;
  onSaved: () => void;
  onMenu: () => void;
  onClose: () => void;
}

export function FileView({ workspace, path, edits, version, onSaved, onMenu, onClose }: Props) {
  const [{ connection }, writes] = [useHost(), useCan("file.save", "write")];
  const [file] = useState(() => new OpenFile(connection, edits, { workspace, path }));
  useEffect(() => file.refresh(), [file, version]);
  useEffect(() => () => file.close(), [file]);
  const { onHost, saving, error } = useStore(file.state);
  const edit = useStore(edits.all, () => edits.get(path));
  const full = useStore(edits.all, (all = []) => all.length >= MAX_EDITS) && !edit;
  const [source, setSource] = useState(Boolean(edit));
  const [comparing, setComparing] = useState(false);
  const { run } = useAction("toast");

  const text = edit?.text ?? (onHost?.kind === "text" ? onHost.text : undefined);
  const renders = text !== undefined && hasRendering(path, text);
  // A file that opened as source stays so when typing makes it fit for a preview.
  if (text !== undefined && !renders && !source) setSource(true);
  if (comparing && !edit) setComparing(false);
  const stale = edit && onHost && !saving && (onHost.kind !== "text" || onHost.sha256 !== edit.sha256);
  const save = () => run(async () => ((await file.save()) ? onSaved() : setComparing(true)));

  function body() {
    if (renders && !source) return <Rendering path={path} text={text} />;
    if (text !== undefined) {
      return <Editor path={path} text={text} readOnly={!writes || full} onType={(it) => file.type(it)} onSave={save} />;
    }
    if (!onHost || onHost.kind === "text") return <Awaited error={error} retry={() => file.refresh()} />;
    if (onHost.kind === "gone") return <Empty title={t("files.gone")} hint={t("files.goneHint")} />;
    const offer = (
      <Empty title={t(`files.${onHost.kind}`)} hint={t("files.downloadHint", { size: size(onHost.size) })}>
        <button className="button primary" onClick={() => void download(workspace, path)}>
          {t("files.download")}
        </button>
      </Empty>
    );
    if (!isPicture(path, onHost.size)) return offer;
    return <Picture key={onHost.size} workspace={workspace} path={path} otherwise={offer} />;
  }

  const hint = [edit && t("files.unsaved"), !writes && t("files.readOnly"), legible(folderOf(path))];
  return (
    <>
      <DetailBar title={legible(nameOf(path))} hint={hint.filter(Boolean).join(" · ")} onClose={onClose}>
        {renders && (
          <IconButton
            icon={source ? Eye : Code}
            label={t(source ? "files.preview" : "files.source")}
            onClick={() => setSource(!source)}
          />
        )}
        {writes && text !== undefined && (source || edit) && (
          <button className={`button small ${edit ? "primary" : ""}`} disabled={!edit || saving} onClick={save}>
            {t(saving ? "files.saving" : edit ? "action.save" : "files.saved")}
          </button>
        )}
        <IconButton icon={Ellipsis} label={t("files.actions")} onClick={onMenu} />
      </DetailBar>
      {stale && (
        <p className="banner" role="status">
          <span>{t(onHost.kind === "gone" ? "conflict.gone" : "conflict.changed")}</span>
          <button onClick={() => setComparing(true)}>{t("conflict.resolve")}</button>
        </p>
      )}
      {full && writes && <p className="caution split-notice">{t("files.full", { count: MAX_EDITS })}</p>}
      <Suspense fallback={<Awaited error={undefined} />}>{body()}</Suspense>
      {comparing && edit && onHost && (
        <Suspense>
          <Conflict
            file={file}
            edits={edits}
            edit={edit}
            onHost={onHost}
            onSaved={onSaved}
            onClose={() => setComparing(false)}
          />
        </Suspense>
      )}
    </>
  );
}
