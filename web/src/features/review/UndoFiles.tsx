// Lists the files of an undo's preview, conflicts first. Each row opens to the diff that the undo would apply.

import { ChevronDown, ChevronRight } from "lucide-react";
import { useId, useMemo, useState } from "react";
import { Diff } from "../changes/Diff";
import { parsePatch } from "../changes/patch";
import { PathName } from "../files/PathRow";
import { folderOf } from "../files/path";
import { useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId, UndoChoice, UndoFile, UndoTarget } from "../../core/protocol/types";
import { PendingResult } from "../../ui/Split";
import { visibleControls } from "../../ui/visibleControls";

/** How many rows each press of "Show more" adds. */
const STEP = 100;
/** With more conflicts than this, one choice can be made for all. */
const FEW_CONFLICTS = 3;

export type Choices = ReadonlyMap<string, UndoChoice>;

interface Subject {
  conversation: ConversationId;
  target: UndoTarget;
}

interface Props {
  subject: Subject;
  files: UndoFile[];
  choices: Choices;
  onChoose: (choices: Choices) => void;
}

/** A blocked file has something in its way that no snapshot has, so it can only be kept. */
const optionsOf = ({ conflict }: UndoFile): UndoChoice[] => (conflict === "blocked" ? ["keep"] : ["keep", "restore"]);

export function UndoFiles({ subject, files, choices, onChoose }: Props) {
  const [shown, setShown] = useState(STEP);
  const conflicts = files.filter(({ conflict }) => conflict);
  const chooseAll = (choice: UndoChoice) =>
    onChoose(new Map(conflicts.map((file) => [file.path, optionsOf(file).includes(choice) ? choice : "keep"])));
  if (!files.length) return null;
  return (
    <>
      {conflicts.length > FEW_CONFLICTS && (
        <div className="actions fill">
          {(["keep", "restore"] as const).map((choice) => (
            <button key={choice} className="button small" onClick={() => chooseAll(choice)}>
              {t(`undo.all.${choice}`)}
            </button>
          ))}
        </div>
      )}
      <ul className="card undo-files" aria-label={t("undo.files")}>
        {files.slice(0, shown).map((file) => (
          <Row
            key={file.path}
            subject={subject}
            file={file}
            choice={choices.get(file.path)}
            onChoose={(choice) => onChoose(new Map(choices).set(file.path, choice))}
          />
        ))}
      </ul>
      {files.length > shown && (
        <button className="button quiet" onClick={() => setShown(shown + STEP)}>
          {t("changes.andMore", { count: files.length - shown })}
        </button>
      )}
    </>
  );
}

interface RowProps {
  subject: Subject;
  file: UndoFile;
  choice?: UndoChoice;
  onChoose: (choice: UndoChoice) => void;
}

function Row({ subject, file, choice, onChoose }: RowProps) {
  const { path, merged, conflict } = file;
  const change = file.change === "added" || file.change === "deleted" ? file.change : "modified";
  const [open, setOpen] = useState(false);
  const group = useId();
  const effect = t(merged && !conflict ? "undo.effect.merged" : `undo.effect.${change}`);
  const hint = [!conflict && effect, visibleControls(folderOf(path))].filter(Boolean).join(" · ");
  return (
    <li data-conflict={Boolean(conflict)}>
      <div className="entry">
        <button className="entry-open" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? <ChevronDown /> : <ChevronRight />}
          <PathName path={path} hint={hint} />
          {conflict && <span className="tag wary">{t("undo.conflict")}</span>}
        </button>
      </div>
      {open && <FilePreview subject={subject} path={path} />}
      {conflict && (
        <fieldset className="undo-choice" aria-label={visibleControls(path)}>
          <p className="soft">{t(`undo.because.${conflict}`)}</p>
          {optionsOf(file).map((option) => (
            <label key={option} className="option">
              <input type="radio" name={group} checked={option === choice} onChange={() => onChoose(option)} />
              {t(option === "keep" ? "undo.keep" : `undo.restore.${change}`)}
            </label>
          ))}
        </fieldset>
      )}
    </li>
  );
}

function FilePreview({ subject, path }: { subject: Subject; path: string }) {
  const { value, error } = useQuery("turn.undo_diff", { ...subject, path });
  const patch = useMemo(() => value && parsePatch(value.text), [value]);
  if (!patch) return <PendingResult error={error} />;
  if (!patch.lines.length) return <p className="split-note">{t(patch.binary ? "diff.binary" : "diff.same")}</p>;
  return (
    <div className="undo-diff" style={{ height: `${2 * (patch.lines.length + 1)}em` }}>
      {value?.cut && <p className="caution">{t("diff.cut")}</p>}
      <Diff lines={patch.lines} path={path} />
    </div>
  );
}
