// Resolves a conflict between unsaved text and a file that changed on the host during the edit.

import { useState } from "react";
import { useCan } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Edit } from "../../core/storage/edits";
import { LocalRefusal } from "../../core/tunnel/failure";
import { download } from "../../ui/download";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import type { Edits } from "./edits";
import { Revert } from "./EntryMenu";
import { merge } from "./merge";
import { NameSheet } from "./NameSheet";
import type { HostText, OnHost, OpenFile } from "./openFile";
import { nameOf, withSuffix } from "./path";
import { Versions } from "./Versions";

interface Props {
  file: OpenFile;
  edits: Edits;
  edit: Edit;
  onHost: OnHost;
  onSaved: () => void;
  onMerged: () => void;
  onCopied: (path: string) => void;
  onClose: () => void;
}

const identity = (version: OnHost) => (version.kind === "text" ? version.sha256 : version.kind);

export default function Conflict({ file, edits, edit: { path, text, base }, onHost, ...on }: Props) {
  // Every choice applies to this version. It changes only when the user asks for the latest, or when a save
  // is refused as outdated.
  const [shown, setShown] = useState(onHost);
  const [step, setStep] = useState<"revert" | "copy">();
  const [again, setAgain] = useState(false);
  const canWrite = useCan("file.save", "write");
  const { run, busy, error } = useAction();

  function showLatest(refused: boolean) {
    setShown(file.state.getState().onHost ?? shown);
    setAgain(refused);
  }
  const keep = (save: () => Promise<boolean>) => run(async () => ((await save()) ? on.onSaved() : showLatest(true)));

  function mergeInto(theirs: HostText, from: string) {
    const merged = merge(from, text, theirs.text, { mine: t("conflict.mine"), theirs: t("conflict.theirs") });
    if (!merged) return Promise.reject(new LocalRefusal("too_large", t("conflict.tooDifferent")));
    file.rebase(merged.text, theirs);
    return Promise.resolve(on.onMerged());
  }

  if (step === "revert") return <Revert path={path} edits={edits} onClose={() => setStep(undefined)} />;
  if (step === "copy") {
    return (
      <NameSheet
        title={t("conflict.copy")}
        verb={t("action.save")}
        hint={t("conflict.copyHint")}
        initial={withSuffix(path, t("conflict.copySuffix"))}
        suggested
        act={(copy) => file.saveAs(copy).then(() => on.onCopied(copy))}
        onClose={() => setStep(undefined)}
      />
    );
  }
  const labels = { before: t("conflict.theirs"), after: t("conflict.mine"), legend: t("conflict.legend") };
  const isOutdated = !busy && identity(shown) !== identity(onHost);
  return (
    <Sheet title={t(shown.kind === "gone" ? "conflict.goneTitle" : "conflict.title")} onClose={on.onClose}>
      <p>{t("conflict.hint")}</p>
      {shown.kind === "text" && <Versions before={shown.text} after={text} labels={labels} />}
      {(shown.kind === "binary" || shown.kind === "large") && <p className="caution">{t("conflict.notText")}</p>}
      {isOutdated && (
        <p className="banner" role="status">
          <span>{t("conflict.outdated")}</span>
          <button onClick={() => showLatest(false)}>{t("files.showLatest")}</button>
        </p>
      )}
      <Problem error={error ?? (again && !isOutdated && t("conflict.again"))} />
      <div className="actions fill">
        {canWrite && shown.kind === "text" && base !== undefined && (
          <button
            className="button primary"
            data-guarded={shown.sha256}
            disabled={busy}
            onClick={() => run(() => mergeInto(shown, base))}
          >
            {t("conflict.merge")}
          </button>
        )}
        {canWrite && shown.kind === "gone" && (
          <button className="button primary" data-guarded disabled={busy} onClick={() => keep(() => file.recreate())}>
            {t("conflict.recreate")}
          </button>
        )}
        {canWrite && (
          <button className="button" disabled={busy} onClick={() => setStep("copy")}>
            {t("conflict.copy")}
          </button>
        )}
        <button className="button" onClick={() => download(nameOf(path), [text])}>
          {t("conflict.download")}
        </button>
        <button className="button danger" disabled={busy} onClick={() => setStep("revert")}>
          {t("conflict.discard")}
        </button>
        {canWrite && shown.kind === "text" && (
          <button
            className="button danger"
            data-guarded={shown.sha256}
            disabled={busy}
            onClick={() => keep(() => file.save(shown.sha256))}
          >
            {t("conflict.overwrite")}
          </button>
        )}
      </div>
    </Sheet>
  );
}
