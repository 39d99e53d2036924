// Renders the plan that an agent asks permission to carry out.

import { t } from "../../core/i18n";
import { LazyMarkdown } from "../markdown/LazyMarkdown";

export function PlanText({ text }: { text: string }) {
  return (
    <div className="plan-text" role="group" aria-label={t("transcript.plan")} tabIndex={0}>
      <LazyMarkdown text={text} />
    </div>
  );
}
