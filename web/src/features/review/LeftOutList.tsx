// Names the files that a snapshot left out, each with the reason.

import { t } from "../../core/i18n";
import type { LeftOut } from "../../core/protocol/types";
import { visibleControls } from "../../ui/visibleControls";
import "./leftOut.css";

export function LeftOutList({ title, files }: { title: string; files: LeftOut[] }) {
  if (!files.length) return null;
  return (
    <details className="left-out soft">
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
