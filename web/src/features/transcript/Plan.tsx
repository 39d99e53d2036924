// An agent's plan: as a record, and pinned under the transcript while its turn runs.

import { ChevronRight, Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import type { Step } from "../../core/protocol/types";

const STEP_ICONS = { pending: Circle, running: CircleDot, completed: CircleCheck };

function progressOf(steps: Step[]): string {
  const done = steps.filter(({ status }) => status === "completed").length;
  return t("transcript.progress", { done, total: steps.length });
}

export function Plan({ steps }: { steps: Step[] }) {
  return (
    <div className="plan">
      <p className="heading">
        {t("transcript.plan")} · {progressOf(steps)}
      </p>
      <Steps steps={steps} />
    </div>
  );
}

export function PinnedPlan({ steps }: { steps: Step[] }) {
  const [open, setOpen] = useState(false);
  const current = steps.find(({ status }) => status === "running") ?? steps.find(({ status }) => status === "pending");
  return (
    <section className="pinned-plan" aria-label={t("transcript.currentPlan")}>
      <button className="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ListChecks role="img" aria-label={t("transcript.plan")} />
        <b>{progressOf(steps)}</b>
        <span className="grow clip">{current?.text}</span>
        <ChevronRight className="chevron" />
      </button>
      {open && (
        <div className="pinned-steps" role="group" aria-label={t("transcript.plan")} tabIndex={0}>
          <Steps steps={steps} />
        </div>
      )}
    </section>
  );
}

function Steps({ steps }: { steps: Step[] }) {
  return (
    <ol className="steps">
      {steps.map(({ text, status }, index) => {
        const Icon = STEP_ICONS[status];
        return (
          <li key={index} data-status={status}>
            <Icon role="img" aria-label={t(`step.${status}`)} />
            {text}
          </li>
        );
      })}
    </ol>
  );
}
