// Renders one transcript record according to its kind.

import { Info, Reply, TriangleAlert } from "lucide-react";
import { memo } from "react";
import { t } from "../../core/i18n";
import { explainNotice } from "../../core/i18n/explain";
import type { Notice } from "../../core/protocol/types";
import type { Entry } from "../../core/sync/entry";
import { Attached } from "./Attached";
import type { Call } from "./calls";
import { Thought, ToolCall } from "./Folded";
import { Plan } from "./Plan";
import { Prose } from "./Prose";
import { RecordMenu } from "./RecordMenu";
import { LoadRest } from "./LoadRest";

/**
 * The kinds whose menu comes after the record. A prompt has its menu before it, and a folded record inside
 * it.
 */
const MENU_BESIDE = ["agent", "file", "plan", "answer", "notice"];

/** Deeper records are indented no further, to leave room for their text on a phone. */
const MAX_INDENT = 3;

interface Props {
  entry: Entry;
  found: boolean;
  /** How many runs and subagents the record is in. */
  depth?: number;
  /** The calls of the subagent that this record started. */
  nested?: Call[];
}

export const RecordRow = memo(function RecordRow({ entry, found, depth = 0, nested }: Props) {
  const indent = Math.min(depth, MAX_INDENT) || undefined;
  const { kind, order } = entry.record;
  return (
    <div className="record" data-kind={kind} data-order={order} data-found={found} data-depth={indent}>
      <Body entry={entry} nested={nested} />
      {MENU_BESIDE.includes(kind) && <RecordMenu entry={entry} />}
    </div>
  );
});

function Body({ entry, nested }: Pick<Props, "entry" | "nested">) {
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
      return <ToolCall entry={entry} record={record} nested={nested} />;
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
