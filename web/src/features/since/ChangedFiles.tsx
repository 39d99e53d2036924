// The files that a conversation's unread turns changed, each as a link.

import { useState } from "react";
import { t } from "../../core/i18n";
import type { ConversationDigest, Summary } from "../../core/protocol/types";
import { useChangedFiles } from "./useChangedFiles";

/** The files that are shown at first, and added by each "more". */
const FIRST_FILES = 4;
const MORE_FILES = 50;

export function ChangedFiles({ summary, digest }: { summary: Summary; digest: ConversationDigest }) {
  const files = useChangedFiles(summary, digest);
  const [shown, setShown] = useState(FIRST_FILES);
  if (!files.length) return null;
  const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
  const names = files.slice(0, shown).map(({ path }) => nameOf(path));
  const isAmbiguous = (name: string) => names.indexOf(name) !== names.lastIndexOf(name);
  return (
    <ul className="news-files" aria-label={t("since.files")}>
      {files.slice(0, shown).map(({ path, link, prepare }) => (
        <li key={path}>
          <a className="chip" href={link} title={path} onClick={prepare}>
            <span className="clip">{isAmbiguous(nameOf(path)) ? path : nameOf(path)}</span>
          </a>
        </li>
      ))}
      {files.length > shown && (
        <li>
          <button className="chip" onClick={() => setShown(shown + MORE_FILES)}>
            {t("since.moreFiles", { count: files.length - shown })}
          </button>
        </li>
      )}
    </ul>
  );
}
