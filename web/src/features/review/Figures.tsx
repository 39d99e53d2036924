// How many files and lines changed, such as "3 files, +40 −12".

import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import "./figures.css";

export function Figures({ files, added, removed }: { files?: number; added: number; removed: number }) {
  return (
    <span className="change-figures">
      {files !== undefined && `${t("review.files", { count: files })}, `}
      <span data-kind="added">+{number(added)}</span> <span data-kind="removed">−{number(removed)}</span>
    </span>
  );
}
