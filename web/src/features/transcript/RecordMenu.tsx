// The menu that copies or deletes one transcript record.

import { Copy, EllipsisVertical, Trash2 } from "lucide-react";
import { useState } from "react";
import { ForkRecord } from "../fork/ForkButtons";
import { useCan, useChange, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import { truncateText } from "../../core/protocol/utf8";
import { missing, type Entry } from "../../core/sync/entry";
import { copy } from "../../ui/Copy";
import { IconButton } from "../../ui/IconButton";
import { MenuItem } from "../../ui/MenuItem";
import { Problem } from "../../ui/Page";
import { Confirm, Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { useTranscriptScope } from "./context";
import { fetchWhole } from "./fullText";

export function RecordMenu({ entry }: { entry: Entry }) {
  const scope = useTranscriptScope();
  if (!scope.transcript) return null;
  return (
    <IconButton
      className="record-menu"
      icon={EllipsisVertical}
      label={t("transcript.actions")}
      onClick={() => scope.showSheet({ type: "record", entry })}
    />
  );
}

/** How many characters of a record the delete confirmation shows. */
const MAX_EXCERPT = 160;

export function RecordSheet({ entry, onClose }: { entry: Entry; onClose: () => void }) {
  const { record } = entry;
  const { conversation, transcript } = useTranscriptScope();
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  const canDelete = useCan("transcript.delete", "agent");
  const [confirming, setConfirming] = useState(false);

  if (confirming) {
    const excerpt = truncateText("title" in record ? record.title : record.text, MAX_EXCERPT);
    return (
      <Confirm
        title={t("transcript.deleteTitle")}
        verb={t("action.delete")}
        act={() => change("transcript.delete", { conversation, order: record.order })}
        more={excerpt && <blockquote className="excerpt soft">{excerpt}</blockquote>}
        onClose={onClose}
      >
        {t("transcript.deleteHint")}
      </Confirm>
    );
  }
  const text = transcript && missing(entry, "text") > 0 ? () => fetchWhole(transcript, entry) : record.text;
  return (
    <Sheet title={dateAndTime(record.time)} onClose={onClose}>
      <div className="card">
        <MenuItem
          icon={Copy}
          label={t("action.copy")}
          disabled={busy || !record.length}
          onClick={() => run(() => copy(text).then(onClose))}
        />
        <ForkRecord conversation={conversation} record={record} text={text} onChosen={onClose} />
        {canDelete && (
          <MenuItem
            icon={Trash2}
            label={t("action.delete")}
            danger
            disabled={!online || busy}
            onClick={() => setConfirming(true)}
          />
        )}
      </div>
      <Problem error={error} />
    </Sheet>
  );
}
