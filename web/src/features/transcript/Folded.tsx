// Renders thoughts and tool calls as single lines that the user can expand.

import {
  Brain,
  Check,
  ChevronRight,
  CircleSlash,
  Clock,
  FilePen,
  FileText,
  FolderInput,
  Globe,
  LoaderCircle,
  Search,
  SquareTerminal,
  Trash2,
  Wrench,
  X,
} from "lucide-react";
import { ToolDiff } from "../changes/ToolDiff";
import { t } from "../../core/i18n";
import type { Entry } from "../../core/sync/entry";
import { Listing } from "../../ui/Listing";
import { describeCalls, type Call } from "./calls";
import { useFold } from "./context";
import { Prose } from "./Prose";
import { RecordMenu } from "./RecordMenu";
import { LoadRest } from "./LoadRest";

const KINDS = {
  read: FileText,
  edit: FilePen,
  delete: Trash2,
  move: FolderInput,
  search: Search,
  execute: SquareTerminal,
  think: Brain,
  fetch: Globe,
  other: Wrench,
};
const STATUSES = { pending: Clock, running: LoaderCircle, completed: Check, failed: X, cancelled: CircleSlash };

export function CallSummary({ calls }: { calls: readonly Call[] }) {
  const { done, failed } = describeCalls(calls);
  return (
    <>
      {done && failed ? `${done}, ` : done}
      {failed && <span className="calls-failed">{failed}</span>}
    </>
  );
}

export function ToolCall({ entry, record, nested }: { entry: Entry; record: Call; nested?: readonly Call[] }) {
  const [open, toggle] = useFold(record.order);
  const Kind = KINDS[record.tool];
  const Input = record.diff ? ToolDiff : Listing;
  const Status = STATUSES[record.status];
  return (
    <div className="tool grow" data-status={record.status}>
      <button className="fold" aria-expanded={open} onClick={toggle}>
        <Kind />
        <span className="grow call-title">
          <span className={open ? "verbatim" : "clip"}>{record.title}</span>
          {nested && (
            <span className="nested-calls">
              <CallSummary calls={nested} />
            </span>
          )}
        </span>
        <Status
          className={`outcome ${record.status === "running" ? "spin" : ""}`}
          role="img"
          aria-label={t(`tool.${record.status}`)}
        />
        <ChevronRight className="chevron" />
      </button>
      {open && (
        <div className="unfolded">
          {record.input && <Input text={record.input} label={t("transcript.input")} />}
          <LoadRest entry={entry} part="input" />
          {record.text && <Listing text={record.text} label={t("transcript.output")} />}
          <LoadRest entry={entry} part="text" />
          <RecordMenu entry={entry} />
        </div>
      )}
    </div>
  );
}

export function Thought({ entry }: { entry: Entry }) {
  const { record } = entry;
  const [open, toggle] = useFold(record.order);
  return (
    <div className="thought grow">
      <button className="fold" aria-expanded={open} onClick={toggle}>
        <Brain />
        <span>{t("transcript.thought")}</span>
        <i className="grow clip">{!open && record.text.slice(0, 200).replaceAll("**", "")}</i>
        <ChevronRight className="chevron" />
      </button>
      {open && (
        <div className="unfolded">
          <Prose entry={entry} />
          <RecordMenu entry={entry} />
        </div>
      )}
    </div>
  );
}
