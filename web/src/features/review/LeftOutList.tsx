// Names the files that a snapshot left out, each with the reason.

import { t } from "../../core/i18n";
import type { LeftOut } from "../../core/protocol/types";
import { visibleControls } from "../../ui/visibleControls";
import "./leftOut.css";

export function LeftOutList({ title, files, warns }: { title: string; files: LeftOut[]; warns?: boolean }) {
  if (!files.length) return null;
  return (
    <details className={warns ? "left-out caution" : "left-out soft"} open={warns}>
      <summary>{title}</summary>
      <ul>
        {files.map(({ path, reason }) => (
          <li key={path}>
            <code>{visibleControls(path)}</code>: {t(`review.leftOutBecause.${reason}`)}
          </li>
        ))}
      </ul>
    </details>
  );
}
