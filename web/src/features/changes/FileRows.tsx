// Lists changed files. Each row opens the file's diff.

import { useState, type ReactNode } from "react";
import { PathName } from "../files/PathRow";
import { t } from "../../core/i18n";
import type { ChangedFile, Comparison } from "../../core/protocol/types";
import { visibleControls } from "../../ui/visibleControls";
import type { Git, Opened } from "./git";

/** How many rows each press of "Show more" adds. */
const STEP = 200;

export interface ListProps {
  git: Git;
  opened?: Opened;
  onOpen: (opened: Opened) => void;
}

interface Props extends Omit<ListProps, "git"> {
  compare: Comparison;
  files: ChangedFile[];
  /** Whether the host truncated the list. */
  more?: boolean;
  actions?: (file: ChangedFile) => ReactNode;
}

function hintOf({ from, nested }: ChangedFile): string | undefined {
  if (nested) return t(`changes.nested.${nested}`);
  return from ? t("changes.from", { path: visibleControls(from) }) : undefined;
}

export function FileRows({ compare, files, more, opened, onOpen, actions }: Props) {
  const [shown, setShown] = useState(STEP);
  const current = JSON.stringify(opened?.compare) === JSON.stringify(compare) ? opened?.file.path : undefined;
  return (
    <>
      {files.slice(0, shown).map((file) => (
        <div className="entry" key={file.path}>
          <button
            className="entry-open"
            aria-label={`${visibleControls(file.path)}, ${t(`changes.kind.${file.change}`)}`}
            aria-current={file.path === current}
            onClick={() => onOpen({ compare, file, siblings: files })}
          >
            <span className="letter" data-change={file.change} title={t(`changes.kind.${file.change}`)}>
              {t(`changes.letter.${file.change}`)}
            </span>
            <PathName path={file.path} hint={hintOf(file)} />
          </button>
          {actions?.(file)}
        </div>
      ))}
      {files.length > shown && (
        <button className="button quiet further" onClick={() => setShown(shown + STEP)}>
          {t("list.more")}
        </button>
      )}
      {more && files.length <= shown && <p className="split-note">{t("changes.more")}</p>}
    </>
  );
}
