// Shows one file's diff, from which the user can quote lines into the conversation.

import { ChevronDown, ChevronUp, TextQuote } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { useCan, useQuery } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import { quote } from "../composer/quotes";
import { folderOf, nameOf } from "../files/path";
import { t } from "../../core/i18n";
import type { ConversationId, Patch } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { visibleControls } from "../../ui/visibleControls";
import { PendingResult, DetailBar } from "../../ui/Split";
import { Diff } from "./Diff";
import { FileActions } from "./FileActions";
import { canStage, type Git, type Opened } from "./git";
import { parsePatch, type ParsedPatch } from "./patch";
import { quotation, withLine, type Picked } from "./quotation";

/** A longer diff is too expensive to poll. */
const MAX_POLLED = 32 << 10;

interface Props {
  git: Git;
  opened: Opened;
  conversation?: ConversationId;
  onOpen: (opened?: Opened) => void;
}

export function FileDiff({ git, opened, conversation, onOpen }: Props) {
  const { compare, file, siblings } = opened;
  const { path, from } = file;
  const params = { workspace: git.workspace, compare, path, from };
  // A long diff is fetched again only when the status shows that the file has changed.
  const [listed, setListed] = useState({ version: file.version, changes: 0 });
  if (listed.version !== file.version) setListed({ version: file.version, changes: listed.changes + 1 });
  const [watched, setWatched] = useState<{ patch?: Patch; changes: number }>({ changes: 0 });
  const fixed = compare.type === "commit";
  const { value, error } = useQuery("git.diff", params, fixed ? 0 : git.version + listed.changes + watched.changes);
  // The host watches a short diff, which also shows changes that the status does not, such as to a staged copy.
  // After a failure, that shows when the diff can be read again.
  const isShort = !fixed && (value ? value.text.length <= MAX_POLLED : Boolean(error));
  const latest = usePolledQuery("git.diff", isShort && git.pollEvery ? params : null, git.pollEvery).value;
  if (latest !== watched.patch)
    setWatched({ patch: latest, changes: watched.changes + Number(latest?.text !== value?.text) });
  const { markReviewed } = git;
  useEffect(() => {
    if (value?.version) markReviewed(path, value.version);
  }, [markReviewed, path, value]);
  const text = value?.text;
  const patch = useMemo(() => (text === undefined ? undefined : parsePatch(text)), [text]);
  const quoteTarget = useCan("chat.send", "agent") && conversation;

  // A selection is valid only for the diff in which it was made.
  const [pick, setPick] = useState<{ patch?: ParsedPatch; range?: Picked }>();
  const picked = pick?.patch === patch ? pick?.range : undefined;
  const lines = (picked && patch?.lines.slice(picked[0], picked[1] + 1)) ?? [];
  const onPick = (index: number) => setPick({ patch, range: withLine(picked, index) });

  const step = (by: number) => {
    const next = siblings[siblings.indexOf(file) + by];
    return { disabled: !next, onClick: () => next && onOpen({ ...opened, file: next }) };
  };
  const count = (kind: string) => patch?.lines.filter((line) => line.kind === kind).length ?? 0;
  const hint = [
    patch?.lines.length && `+${count("added")} −${count("removed")}`,
    compare.type === "staged" ? t("changes.group.staged") : t(`changes.kind.${file.change}`),
    visibleControls(folderOf(path)),
  ];
  const canAct = git.canWrite && canStage(file) && (compare.type === "staged" || compare.type === "unstaged");
  const hasLines = Boolean(patch?.lines.length);

  return (
    <>
      <DetailBar title={visibleControls(nameOf(path))} hint={hint.filter(Boolean).join(" · ")} onClose={() => onOpen()}>
        {siblings.length > 1 && <IconButton icon={ChevronUp} label={t("diff.previous")} {...step(-1)} />}
        {siblings.length > 1 && <IconButton icon={ChevronDown} label={t("diff.next")} {...step(1)} />}
      </DetailBar>
      {from && <p className="diff-fact soft">{t("changes.from", { path: visibleControls(from) })}</p>}
      {file.nested && <p className="diff-fact soft">{t(`changes.nestedHint.${file.nested}`)}</p>}
      {patch?.mode && <p className="diff-fact soft">{t("diff.mode", patch.mode)}</p>}
      {value?.cut && <p className="caution split-notice">{t("diff.cut")}</p>}
      {!patch && <PendingResult error={error} />}
      {patch && !hasLines && !file.nested && (
        <p className="split-note">{t(patch.binary ? "diff.binary" : "diff.same")}</p>
      )}
      {patch && hasLines && <Diff lines={patch.lines} picked={picked} onPick={quoteTarget ? onPick : undefined} />}
      {(canAct || (quoteTarget && hasLines)) && (
        <div className="split-foot">
          {quoteTarget && hasLines && <p className="soft diff-tip">{t(picked ? "diff.extendTip" : "diff.quoteTip")}</p>}
          {quoteTarget && picked ? (
            <div className="actions fill">
              <button className="button" onClick={() => setPick(undefined)}>
                {t("action.cancel")}
              </button>
              <button
                className="button primary"
                onClick={() => {
                  quote(quoteTarget, quotation(visibleControls(path), lines));
                  setPick(undefined);
                }}
              >
                <TextQuote />
                {t("diff.quote", { count: lines.filter(({ number }) => number !== undefined).length })}
              </button>
            </div>
          ) : (
            canAct && <FileActions git={git} file={file} staged={compare.type === "staged"} labelled />
          )}
        </div>
      )}
    </>
  );
}
