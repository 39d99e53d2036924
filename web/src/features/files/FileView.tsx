// Shows the open file as an editor, a preview, or an offer to download it.

import { Code, Ellipsis, Eye } from "lucide-react";
import { lazy, Suspense, useEffect, useState } from "react";
import { useStore } from "zustand";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { explain } from "../../core/i18n/explain";
import { size } from "../../core/i18n/format";
import type { WorkspaceId } from "../../core/protocol/types";
import { download } from "../transfers";
import { IconButton } from "../../ui/IconButton";
import { visibleControls } from "../../ui/visibleControls";
import { Empty } from "../../ui/Page";
import { PendingResult, DetailBar } from "../../ui/Split";
import { useAction } from "../../ui/useAction";
import { MAX_EDITS, type Edits } from "./edits";
import { OpenFile } from "./openFile";
import { folderOf, nameOf } from "./path";
import { hasRendering, isPicture, Picture, Rendering } from "./Preview";
import { usePolling } from "./usePolling";

const Editor = lazy(() => import("./Editor"));
const Conflict = lazy(() => import("./Conflict"));
const OtherTab = lazy(() => import("./OtherTab"));

const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

interface Props {
  workspace: WorkspaceId;
  path: string;
  /** The line to show. Each new object shows it again. */
  goal?: { line: number };
  edits: Edits;
  version: number;
  onSaved: () => void;
  onCopied: (path: string) => void;
  onMenu: () => void;
  onClose: () => void;
}

export function FileView({ workspace, path, goal, edits, version, onSaved, onCopied, onMenu, onClose }: Props) {
  const { connection } = useHost();
  const canWrite = useCan("file.save", "write");
  const [file] = useState(() => new OpenFile(connection, edits, { workspace, path }));
  useEffect(() => file.refresh(), [file, version]);
  useEffect(() => () => file.close(), [file]);
  const { onHost, version: onDisk, newer, saving, error } = useStore(file.state);
  usePolling({ workspace, path }, onDisk, () => file.poll());
  const edit = useStore(edits.all, () => edits.get(path));
  const other = useStore(edits.others, (others) => others.find((it) => it.path === path));
  const full = useStore(edits.all, (all = []) => all.length >= MAX_EDITS) && !edit;
  const [source, setSource] = useState(Boolean(edit));
  const [reached, setReached] = useState<typeof goal>();
  const [comparing, setComparing] = useState(false);
  const [comparingTabs, setComparingTabs] = useState(false);
  const [merged, setMerged] = useState(false);
  const { run } = useAction("toast");

  const text = edit?.text ?? (onHost?.kind === "text" ? onHost.text : undefined);
  const renders = text !== undefined && hasRendering(path, text);
  // A file that opened as source stays in that view, even if typing makes a preview possible.
  if (text !== undefined && !renders && !source) setSource(true);
  // A preview has no lines.
  if (goal && goal !== reached) {
    setReached(goal);
    setSource(true);
  }
  if (comparing && !edit) setComparing(false);
  if (comparingTabs && !other) setComparingTabs(false);
  if (merged && !edit) setMerged(false);
  const marked = edit && CONFLICT_MARKER.test(edit.text);
  const stale = edit && onHost && !saving && (onHost.kind !== "text" || onHost.sha256 !== edit.sha256);
  const save = () => run(async () => ((await file.save()) ? onSaved() : setComparing(true)));

  function body() {
    if (renders && !source) return <Rendering workspace={workspace} path={path} text={text} />;
    if (text !== undefined) {
      return (
        <Editor
          path={path}
          goal={goal}
          text={text}
          readOnly={!canWrite || full}
          onType={(it) => file.type(it)}
          onSave={save}
        />
      );
    }
    if (!onHost || onHost.kind === "text") return <PendingResult error={error} retry={() => file.refresh()} />;
    if (onHost.kind === "gone") return <Empty title={t("files.gone")} hint={t("files.goneHint")} />;
    const offer = (
      <Empty title={t(`files.${onHost.kind}`)} hint={t("files.downloadHint", { size: size(onHost.size) })}>
        <button className="button primary" onClick={() => void download(connection, workspace, path)}>
          {t("files.download")}
        </button>
      </Empty>
    );
    if (!isPicture(path, onHost.size)) return offer;
    return <Picture workspace={workspace} path={path} version={onDisk} otherwise={offer} />;
  }

  const hint = [edit && t("files.unsaved"), !canWrite && t("files.readOnly"), visibleControls(folderOf(path))];
  return (
    <>
      <DetailBar title={visibleControls(nameOf(path))} hint={hint.filter(Boolean).join(" · ")} onClose={onClose}>
        {renders && (
          <IconButton
            icon={source ? Eye : Code}
            label={t(source ? "files.preview" : "files.source")}
            onClick={() => setSource(!source)}
          />
        )}
        {canWrite && text !== undefined && (source || edit) && (
          <button className={`button small ${edit ? "primary" : ""}`} disabled={!edit || saving} onClick={save}>
            {t(saving ? "files.saving" : edit ? "action.save" : "files.saved")}
          </button>
        )}
        <IconButton icon={Ellipsis} label={t("files.actions")} onClick={onMenu} />
      </DetailBar>
      {stale && (
        <Banner
          text={t(onHost.kind === "gone" ? "conflict.gone" : "conflict.changed")}
          verb={t("conflict.resolve")}
          act={() => setComparing(true)}
        />
      )}
      {!stale && onHost && newer && (
        <Banner text={t("files.outdated")} verb={t("files.showLatest")} act={() => file.refresh()} />
      )}
      {Boolean(error) && (onHost ?? edit) && (
        <Banner
          text={t("files.unchecked", { why: explain(error) })}
          verb={t("action.retry")}
          act={() => file.refresh()}
        />
      )}
      {other && <Banner text={t("otherTab.notice")} verb={t("otherTab.show")} act={() => setComparingTabs(true)} />}
      {(marked || (merged && !stale)) && (
        <p className="caution split-notice" role="status">
          {t(marked ? "conflict.marked" : "conflict.merged")}
        </p>
      )}
      {full && canWrite && <p className="caution split-notice">{t("files.full", { count: MAX_EDITS })}</p>}
      <Suspense fallback={<PendingResult error={undefined} />}>{body()}</Suspense>
      {comparing && edit && onHost && (
        <Suspense>
          <Conflict
            file={file}
            edits={edits}
            edit={edit}
            onHost={onHost}
            onSaved={onSaved}
            onMerged={() => {
              setComparing(false);
              setMerged(true);
              setSource(true);
            }}
            onCopied={onCopied}
            onClose={() => setComparing(false)}
          />
        </Suspense>
      )}
      {comparingTabs && other && (
        <Suspense>
          <OtherTab edits={edits} here={text ?? ""} other={other} onClose={() => setComparingTabs(false)} />
        </Suspense>
      )}
    </>
  );
}

function Banner({ text, verb, act }: { text: string; verb: string; act: () => void }) {
  return (
    <p className="banner" role="status">
      <span>{text}</span>
      <button onClick={act}>{verb}</button>
    </p>
  );
}
