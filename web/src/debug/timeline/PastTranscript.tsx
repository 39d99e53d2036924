// Shows a conversation's transcript as it was at one revision.

import { memo, useState } from "react";
import { t } from "../../core/i18n";
import type { TranscriptRecord } from "../../core/protocol/types";
import { entryOf } from "../../core/sync/entry";
import { TranscriptScope, TranscriptContext } from "../../features/transcript/context";
import { RecordRow } from "../../features/transcript/RecordRow";
import { query } from "../../core/tunnel/calls";
import { PendingResult } from "../../ui/Split";
import { idOf } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import type { Moment } from "./useMoment";

/** This is few enough records to render again at each move of the scrubber. */
const MAX_RECORDS = 40;

export function PastTranscript({ moment: { stream, revision } }: { moment: Moment }) {
  const conversation = idOf(stream);
  const [scope] = useState(() => new TranscriptScope(conversation));
  const [before, setBefore] = useState<number>();
  const { value, error, stale } = useLatest({ conversation, revision, before }, (connection, asked, signal) =>
    query(connection, "log.transcript", asked, signal),
  );
  if (!value) return <PendingResult error={error} />;
  const records = value.records.slice(-MAX_RECORDS);
  const first = records[0]?.order ?? 1;
  const last = records.at(-1)?.order ?? 0;
  if (!value.last) return <p className="split-note">{t("timeline.noRecords")}</p>;
  return (
    <div
      key={before}
      className="past-records"
      role="group"
      aria-label={t("transcript.title")}
      aria-busy={stale}
      tabIndex={0}
    >
      <div>
        {first > 1 && (
          <button className="button small quiet" onClick={() => setBefore(first)}>
            {t("timeline.earlierRecords")}
          </button>
        )}
        <TranscriptContext value={scope}>
          {records.map((record) => (
            <Row key={record.order} record={record} changedAtRevision={record.revision === value.revision} />
          ))}
        </TranscriptContext>
        {last < value.last && (
          <button className="button small quiet" onClick={() => setBefore(undefined)}>
            {t("transcript.latest")}
          </button>
        )}
      </div>
    </div>
  );
}

const Row = memo(
  function Row({ record, changedAtRevision }: { record: TranscriptRecord; changedAtRevision: boolean }) {
    return <RecordRow entry={entryOf(record)} found={changedAtRevision} />;
  },
  (a, b) => a.changedAtRevision === b.changedAtRevision && a.record.revision === b.record.revision && a.record.text === b.record.text,
);
