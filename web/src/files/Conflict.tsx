// Both versions of a file that changed on the host while it was being edited, and the choice between them.

import { structuredPatch } from "diff";
import { useMemo, useState } from "react";
import { useCan } from "../app/host";
import { Diff } from "../changes/Diff";
import { parsePatch } from "../changes/patch";
import { t } from "../i18n";
import type { Edit } from "../storage/edits";
import { download } from "../ui/download";
import { Listing } from "../ui/Listing";
import { Problem } from "../ui/Page";
import { Segments } from "../ui/Segments";
import { Sheet } from "../ui/Sheet";
import { useAction } from "../ui/useAction";
import type { Edits } from "./edits";
import { Revert } from "./EntryMenu";
import type { OnHost, OpenFile } from "./openFile";
import { nameOf } from "./path";

/** Comparing holds the page, so it gives up after this many milliseconds. */
const PATIENCE = 500;

interface Props {
  file: OpenFile;
  edits: Edits;
  edit: Edit;
  onHost: OnHost;
  onSaved: () => void;
  onClose: () => void;
}

export default function Conflict({ file, edits, edit: { path, text }, onHost, onSaved, onClose }: Props) {
  const [reverting, setReverting] = useState(false);
  const [again, setAgain] = useState(false);
  const [writes, { run, busy, error }] = [useCan("file.save", "write"), useAction()];
  const keep = (save: () => Promise<boolean>) => run(async () => ((await save()) ? onSaved() : setAgain(true)));

  if (reverting) return <Revert path={path} edits={edits} onClose={() => setReverting(false)} />;
  return (
    <Sheet title={t(onHost.kind === "gone" ? "conflict.goneTitle" : "conflict.title")} onClose={onClose}>
      <p>{t("conflict.hint")}</p>
      {onHost.kind === "text" && <Versions theirs={onHost.text} mine={text} />}
      {(onHost.kind === "binary" || onHost.kind === "large") && <p className="caution">{t("conflict.notText")}</p>}
      <Problem error={error ?? (again && t("conflict.again"))} />
      <div className="actions fill">
        <button className="button danger" disabled={busy} onClick={() => setReverting(true)}>
          {t("conflict.discard")}
        </button>
        <button className="button" onClick={() => download(nameOf(path), [text])}>
          {t("conflict.download")}
        </button>
        {writes && onHost.kind === "text" && (
          <button
            className="button primary"
            data-guarded={onHost.sha256}
            disabled={busy}
            onClick={() => keep(() => file.save(onHost.sha256))}
          >
            {t("conflict.overwrite")}
          </button>
        )}
        {writes && onHost.kind === "gone" && (
          <button className="button primary" data-guarded disabled={busy} onClick={() => keep(() => file.recreate())}>
            {t("conflict.recreate")}
          </button>
        )}
      </div>
    </Sheet>
  );
}

function Versions({ theirs, mine }: { theirs: string; mine: string }) {
  const [view, setView] = useState<"difference" | "theirs" | "mine">("difference");
  const lines = useMemo(() => {
    const hunks = structuredPatch("", "", theirs, mine, "", "", { context: 3, timeout: PATIENCE })?.hunks;
    const patch = hunks?.flatMap((hunk) => [`@@ -${hunk.oldStart} +${hunk.newStart} @@`, ...hunk.lines]);
    return patch && parsePatch(patch.join("\n")).lines;
  }, [theirs, mine]);
  const views = (["difference", "theirs", "mine"] as const).map((it): [typeof it, string] => [it, t(`conflict.${it}`)]);
  return (
    <>
      <Segments options={views} value={view} onChange={setView} />
      <div className="versions">
        {view !== "difference" && <Listing text={view === "mine" ? mine : theirs} label={t(`conflict.${view}`)} />}
        {view === "difference" && (
          <>
            <p className="tally soft">{t(lines ? "conflict.legend" : "conflict.tooDifferent")}</p>
            {lines && <Diff lines={lines} />}
          </>
        )}
      </div>
    </>
  );
}
