// Lists the files that one turn changed, or the turns since the last review, or the whole conversation.

import { CheckCheck } from "lucide-react";
import { useState } from "react";
import { ChangedRows } from "../changes/FileRows";
import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import type { TurnFile, TurnFiles, UndoTarget } from "../../core/protocol/types";
import { truncateText } from "../../core/protocol/utf8";
import { Empty } from "../../ui/Page";
import { PendingResult } from "../../ui/Split";
import { Figures } from "./Figures";
import { LeftOutList } from "./LeftOutList";
import { TurnLink } from "./TurnLink";
import { LazyUndoSheet, UndoButton } from "./UndoButton";
import { useViewed } from "./useReviews";
import type { Turns } from "./useTurns";
import "./review.css";

/** A drop-down list is as wide as its longest option. */
const MAX_OPTION = 60;
/** The most turns that a notice names. */
const MAX_NAMED = 10;

export function TurnList({ turns }: { turns: Turns }) {
  const { conversation, choice, files, markReviewed } = turns;
  const turn = turns.listed.find((it) => it.number === choice);
  const undoable = files && turn?.changes?.files ? turn : undefined;
  const [undoing, setUndoing] = useState<UndoTarget>();
  return (
    <>
      <Chooser turns={turns} />
      {turn && <TurnLink turn={turn} label={t("review.prompt")} />}
      {!files && !turns.isEmpty && <PendingResult error={turns.error} retry={turns.refresh} />}
      {turns.isEmpty && <Nothing turns={turns} />}
      {files && <Files turns={turns} files={files} />}
      {Boolean(files?.files.length) && (undoable ?? markReviewed) && (
        <div className="split-foot">
          <div className="actions fill">
            {undoable && (
              <UndoButton
                className="button"
                turn={undoable.number}
                undone={undoable.changes?.undone ?? null}
                onChoose={setUndoing}
              />
            )}
            {markReviewed && (
              <button className="button" data-guarded={files?.through} onClick={markReviewed}>
                <CheckCheck />
                {t("review.markReviewed")}
              </button>
            )}
          </div>
        </div>
      )}
      {undoing && (
        <LazyUndoSheet
          conversation={conversation}
          target={undoing}
          onDone={turns.refresh}
          onClose={() => setUndoing(undefined)}
        />
      )}
    </>
  );
}

function Chooser({ turns: { listed, choice, choose } }: { turns: Turns }) {
  const options = listed.filter((it) => Boolean(it.changes?.files) || it.number === choice).reverse();
  const isUnlisted = typeof choice === "number" && options.every((it) => it.number !== choice);
  return (
    <select
      className="input turn-chooser"
      aria-label={t("review.choose")}
      value={choice}
      onChange={({ target: { value } }) => choose(value === "unreviewed" || value === "all" ? value : Number(value))}
    >
      <option value="unreviewed">{t("review.unreviewed")}</option>
      <option value="all">{t("review.all")}</option>
      {options.map(({ number: turn, prompt, changes }) => (
        <option key={turn} value={turn}>
          {t(changes?.undone ? "review.undoneTurn" : "review.turn", { turn })}
          {prompt && ` · ${truncateText(prompt, MAX_OPTION)}`}
        </option>
      ))}
      {isUnlisted && <option value={choice}>{t("review.turn", { turn: choice })}</option>}
    </select>
  );
}

function Nothing({ turns: { choice, reviewed, choose } }: { turns: Turns }) {
  if (choice !== "unreviewed" || !reviewed) return <Empty title={t("review.none")} hint={t("review.noneHint")} />;
  return (
    <Empty title={t("review.nothingNew")} hint={t("review.nothingNewHint", { turn: reviewed })}>
      <button className="button" onClick={() => choose("all")}>
        {t("review.all")}
      </button>
    </Empty>
  );
}

function Files({ turns, files: found }: { turns: Turns; files: TurnFiles }) {
  const { files, more, shared, late, skipped, left_out } = found;
  const isViewed = useViewed();
  const viewed = files.filter((file) => isViewed(turns.markOf(file))).length;
  const named = skipped.slice(0, MAX_NAMED).map((turn) => number(turn));
  const unsaved = [...named, ...(skipped.length > MAX_NAMED ? ["…"] : [])].join(", ");
  return (
    <section className="split-scroll turn-files" aria-label={t("review.changed")}>
      {shared && <p className="caution">{t("review.shared")}</p>}
      {late && <p className="caution">{t("review.late")}</p>}
      {unsaved && <p className="caution">{t("review.skipped", { count: skipped.length, turns: unsaved })}</p>}
      {!files.length && <Nothing turns={turns} />}
      {files.length > 0 && (
        <header className="group-head">
          <h2 className="grow">
            <Figures files={files.length} added={found.added} removed={found.removed} />
          </h2>
          {viewed > 0 && <span className="soft">{t("review.viewedCount", { viewed, total: files.length })}</span>}
        </header>
      )}
      <ChangedRows
        files={files}
        more={more}
        current={turns.file?.path}
        onOpen={turns.open}
        markOf={turns.markOf}
        actions={(file) => <Facts file={file} />}
      />
      <LeftOutList title={t("review.leftOut")} files={left_out} />
    </section>
  );
}

function Facts({ file: { named, binary, added, removed } }: { file: TurnFile }) {
  return (
    <span className="file-facts">
      {named && <span className="tag good">{t("review.named")}</span>}
      {!binary && <Figures added={added} removed={removed} />}
    </span>
  );
}
