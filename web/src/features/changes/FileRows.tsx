// Lists changed files. Each row opens the file's diff.

import { Check } from "lucide-react";
import { useState, type ReactNode } from "react";
import { PathName } from "../files/PathRow";
import { useViewed } from "../review/useReviews";
import { t } from "../../core/i18n";
import type { ChangedFile, Comparison } from "../../core/protocol/types";
import { visibleControls } from "../../ui/visibleControls";
import type { ListedFile } from "./DiffPane";
import { viewedMark, type Git, type Opened } from "./git";

/** How many rows each press of "Show more" adds. */
const STEP = 200;

export interface ListProps {
  git: Git;
  opened?: Opened;
  onOpen: (opened: Opened) => void;
}

interface Listed<File> {
  files: File[];
  /** Whether the host truncated the list. */
  more?: boolean;
  /** What follows a file's name, outside the button that opens it. */
  actions?: (file: File) => ReactNode;
}

interface Props<File> extends Listed<File> {
  /** The path of the open file. */
  current?: string;
  onOpen: (file: File) => void;
  markOf: (file: File) => string | undefined;
}

function hintOf({ from, nested }: ListedFile): string | undefined {
  if (nested) return t(`changes.nested.${nested}`);
  return from ? t("changes.from", { path: visibleControls(from) }) : undefined;
}

/** The files of one of git's comparisons. */
export function FileRows({
  git,
  compare,
  opened,
  onOpen,
  ...list
}: ListProps & Listed<ChangedFile> & Pick<Opened, "compare">) {
  return (
    <ChangedRows
      {...list}
      current={isSame(opened?.compare, compare) ? opened?.file.path : undefined}
      onOpen={(file) => onOpen({ compare, file, siblings: list.files })}
      markOf={(file) => viewedMark(git, compare, file)}
    />
  );
}

const isSame = (a: Comparison | undefined, b: Comparison) => JSON.stringify(a) === JSON.stringify(b);

export function ChangedRows<File extends ListedFile>({ files, more, current, onOpen, markOf, actions }: Props<File>) {
  const [shown, setShown] = useState(STEP);
  const isViewed = useViewed();
  return (
    <>
      {files.slice(0, shown).map((file) => {
        const viewed = isViewed(markOf(file));
        const kind = t(`changes.kind.${file.change}`);
        return (
          <div className="entry" key={file.path}>
            <button
              className="entry-open"
              aria-label={[visibleControls(file.path), kind, viewed && t("review.viewed")].filter(Boolean).join(", ")}
              aria-current={file.path === current}
              data-viewed={viewed}
              onClick={() => onOpen(file)}
            >
              <span className="letter" data-change={file.change} title={kind}>
                {t(`changes.letter.${file.change}`)}
              </span>
              <PathName path={file.path} hint={hintOf(file)} />
              {viewed && <Check />}
            </button>
            {actions?.(file)}
          </div>
        );
      })}
      {files.length > shown && (
        <button className="button quiet further" onClick={() => setShown(shown + STEP)}>
          {t("list.more")}
        </button>
      )}
      {more && files.length <= shown && <p className="split-note">{t("changes.more")}</p>}
    </>
  );
}
