// Shows one file's diff for review: comments on its lines, buttons on its hunks, and its mark as viewed.

import { Check, ChevronDown, ChevronUp } from "lucide-react";
import { useMemo, type ReactNode } from "react";
import { useHost } from "../host/hooks";
import { folderOf, nameOf } from "../files/path";
import { useLineComments, type Commenting } from "../review/useLineComments";
import { useViewed } from "../review/useReviews";
import { t } from "../../core/i18n";
import type { ChangedFile, Patch } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { DetailBar, PendingResult } from "../../ui/Split";
import { visibleControls } from "../../ui/visibleControls";
import { Diff } from "./Diff";
import { useHunks, type HunkActions } from "./Hunks";
import { parsePatch, type Line } from "./patch";

export type ListedFile = Pick<ChangedFile, "path" | "from" | "change" | "nested">;

interface Props<File> {
  file: File;
  /** The files in the same list, for the previous and next buttons. */
  siblings: File[];
  onOpen: (file?: File) => void;
  diff: { value?: Patch; error?: unknown };
  /** What happened to the file, in a word. */
  kind: string;
  /** Identifies the version of a file's diff. Without one, the file cannot be marked as viewed. */
  markOf: (file: File) => string | undefined;
  /** Missing outside a conversation. */
  commenting?: Commenting;
  hunks?: HunkActions;
  notice?: ReactNode;
  /** Buttons that act on the whole file. */
  actions?: ReactNode;
}

const NO_LINES: Line[] = [];

export function DiffPane<File extends ListedFile>(props: Props<File>) {
  const { file, siblings, onOpen, diff, kind, markOf, notice, actions } = props;
  const { path, from, nested } = file;
  const { reviews } = useHost();
  const text = diff.value?.text;
  const patch = useMemo(() => (text === undefined ? undefined : parsePatch(text)), [text]);
  const lines = patch?.lines ?? NO_LINES;
  const comments = useLineComments(props.commenting, file, lines);
  const hunks = useHunks(props.hunks, diff.value, lines);

  const position = siblings.findIndex((it) => it.path === path);
  const step = (by: number) => {
    const next = siblings[position + by];
    return { disabled: !next, onClick: () => next && onOpen(next) };
  };
  const isViewed = useViewed();
  const mark = patch && markOf(file);
  function toggleViewed(mark: string) {
    const viewed = !isViewed(mark);
    reviews.setViewed(mark, viewed);
    const others = [...siblings.slice(position + 1), ...siblings.slice(0, position)];
    if (viewed) onOpen(others.find((it) => !isViewed(markOf(it))));
  }

  const count = (kind: string) => lines.filter((line) => line.kind === kind).length;
  const hint = [lines.length && `+${count("added")} −${count("removed")}`, kind, visibleControls(folderOf(path))];
  const hasButtons = Boolean(mark) || Boolean(actions);
  const tip = lines.length > 0 && comments.tip;
  return (
    <>
      <DetailBar title={visibleControls(nameOf(path))} hint={hint.filter(Boolean).join(" · ")} onClose={() => onOpen()}>
        {siblings.length > 1 && <IconButton icon={ChevronUp} label={t("diff.previous")} {...step(-1)} />}
        {siblings.length > 1 && <IconButton icon={ChevronDown} label={t("diff.next")} {...step(1)} />}
      </DetailBar>
      {notice}
      {from && <p className="diff-fact soft">{t("changes.from", { path: visibleControls(from) })}</p>}
      {nested && <p className="diff-fact soft">{t(`changes.nestedHint.${nested}`)}</p>}
      {patch?.mode && <p className="diff-fact soft">{t("diff.mode", patch.mode)}</p>}
      {diff.value?.cut && <p className="caution split-notice">{t("diff.cut")}</p>}
      {!patch && <PendingResult error={diff.error} />}
      {patch && !lines.length && (
        <p className="split-note">{!nested && t(patch.binary ? "diff.binary" : "diff.same")}</p>
      )}
      {lines.length > 0 && <Diff lines={lines} path={path} {...comments.onLines} hunkActions={hunks.buttons} />}
      {hunks.sheet}
      {comments.editor ??
        ((hasButtons || tip) && (
          <div className="split-foot">
            {tip && <p className="soft diff-tip">{tip}</p>}
            <div className="actions fill file-actions">
              {actions}
              {mark && (
                // Marking a file opens the next one, which a second tap must not mark unseen.
                <button
                  className="button viewed"
                  aria-pressed={isViewed(mark)}
                  data-guarded={mark}
                  onClick={() => toggleViewed(mark)}
                >
                  <Check />
                  {t("review.viewed")}
                </button>
              )}
            </div>
          </div>
        ))}
    </>
  );
}
