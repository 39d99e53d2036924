// Lists the files that a confirmation dialog is about.

import { t } from "../../core/i18n";
import type { Paths } from "../../core/protocol/types";
import { visibleControls } from "../../ui/visibleControls";
import { Listing } from "../../ui/Listing";
import "./paths.css";

export function PathList({ title, first, total }: Paths & { title: string }) {
  const rest = total > first.length ? [t("changes.andMore", { count: total - first.length })] : [];
  return (
    <section className="path-list">
      <h3 className="heading">{title}</h3>
      <Listing label={title} text={[...first.map(visibleControls), ...rest].join("\n")} />
    </section>
  );
}
