// Renders one row of the transcript's virtual list.

import { ChevronRight, Layers } from "lucide-react";
import { t } from "../../core/i18n";
import { useOnline } from "../host/hooks";
import { useTranscriptScope } from "./context";
import { CallSummary } from "./Folded";
import type { Row } from "./layout";
import { RecordRow } from "./RecordRow";
import { TurnEnd } from "./TurnEnd";

/** The height of a row that has not been measured, and of one that has not been loaded. */
export const ESTIMATED_ROW_HEIGHT = 64;

interface Props {
  row: Row;
  /** The order of the record that a link led to. */
  found?: number;
  /** Whether the row is just above the loaded records. */
  isNextToLoad: boolean;
}

export function ListRow({ row, found, isNextToLoad }: Props) {
  const scope = useTranscriptScope();
  switch (row.type) {
    case "record":
      return <RecordRow entry={row.entry} found={row.from === found} depth={row.depth} nested={row.nested} />;
    case "run":
      return (
        <div className="record run">
          <button className="fold" aria-expanded={row.open} onClick={() => scope.foldRun(row, !row.open)}>
            <Layers />
            <span className="grow">
              <CallSummary calls={row.calls} />
            </span>
            <ChevronRight className="chevron" />
          </button>
        </div>
      );
    case "ending":
      return <TurnEnd conversation={scope.conversation} ending={row.ending} prompt={row.prompt} latest={row.latest} />;
    case "unread":
      return (
        <div className="record">
          <p className="unread-line">{t("transcript.unread")}</p>
        </div>
      );
    case "unloaded":
      return <Unloaded isNextToLoad={isNextToLoad} />;
  }
}

function Unloaded({ isNextToLoad }: { isNextToLoad: boolean }) {
  const online = useOnline();
  return (
    <div className="record unloaded" style={{ height: ESTIMATED_ROW_HEIGHT }}>
      {!online && isNextToLoad ? <p className="soft">{t("transcript.uncached")}</p> : <i />}
    </div>
  );
}
