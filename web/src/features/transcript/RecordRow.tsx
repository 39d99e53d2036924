// Renders one transcript record according to its kind.

import { Circle, CircleCheck, CircleDot, Info, Reply, TriangleAlert } from "lucide-react";
import { memo } from "react";
import { t } from "../../core/i18n";
import { explainNotice } from "../../core/i18n/explain";
import type { Notice, Step } from "../../core/protocol/types";
import type { Entry } from "../../core/sync/entry";
import { Attached } from "./Attached";
import { Thought, ToolCall } from "./Folded";
import { Prose } from "./Prose";
import { RecordMenu } from "./RecordMenu";
import { LoadRest } from "./LoadRest";

/**
 * The kinds whose menu comes after the record. A prompt has its menu before it, and a folded record inside
 * it.
 */
const MENU_BESIDE = ["agent", "file", "plan", "answer", "notice"];

export const RecordRow = memo(function RecordRow({ entry, found }: { entry: Entry; found: boolean }) {
  const { kind, order } = entry.record;
  return (
    <div className="record" data-kind={kind} data-order={order} data-found={found}>
      <Body entry={entry} />
      {MENU_BESIDE.includes(kind) && <RecordMenu entry={entry} />}
    </div>
  );
});

function Body({ entry }: { entry: Entry }) {
  const { record } = entry;
  switch (record.kind) {
    case "user":
      return (
        <>
          <RecordMenu entry={entry} />
          <article className="bubble" aria-label={t("transcript.you")}>
            {record.attachments.map((attachment) => (
              <Attached key={attachment.id} attachment={attachment} />
            ))}
            <p className="verbatim">{record.text}</p>
            <LoadRest entry={entry} part="text" />
          </article>
        </>
      );
    case "agent":
      return (
        <article className="grow">
          <Prose entry={entry} />
        </article>
      );
    case "file":
      return (
        <div className="grow">
          <Attached attachment={record.attachment} />
        </div>
      );
    case "thought":
      return <Thought entry={entry} />;
    case "tool":
      return <ToolCall entry={entry} record={record} />;
    case "plan":
      return <Plan steps={record.steps} />;
    case "answer":
      return (
        <div className="remark">
          <Reply />
          <div className="verbatim">
            <strong>{t(`verdict.${record.verdict}`)}</strong> {record.title}
            {record.text && <p>{record.text}</p>}
            <LoadRest entry={entry} part="text" />
          </div>
        </div>
      );
    case "notice":
      return <NoticeLine reason={record.reason} text={record.text} />;
    case "deleted":
      return null;
  }
}

function NoticeLine({ reason, text }: { reason: Notice; text: string }) {
  const serious = ![
    "stopped",
    "superseded",
    "info",
    "context_cleared",
    "undone",
    "forked",
    "forked_with_recap",
  ].includes(reason);
  return (
    <div className={`remark ${serious ? (reason === "failed" ? "problem" : "caution") : ""}`}>
      {serious ? <TriangleAlert /> : <Info />}
      <p className="verbatim">{explainNotice(reason, text)}</p>
    </div>
  );
}

const STEP_ICONS = { pending: Circle, running: CircleDot, completed: CircleCheck };

function Plan({ steps }: { steps: Step[] }) {
  const done = steps.filter(({ status }) => status === "completed").length;
  return (
    <div className="plan">
      <p className="heading">
        {t("transcript.plan")} · {t("transcript.progress", { done, total: steps.length })}
      </p>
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
    </div>
  );
}
