// What can be done with one record: copy it, or delete it.

import { Copy, EllipsisVertical, Trash2 } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useOnline } from "../app/host";
import { t } from "../i18n";
import { moment } from "../i18n/format";
import type { TranscriptRecord } from "../protocol/types";
import { copy } from "../ui/Copy";
import { IconButton } from "../ui/IconButton";
import { MenuItem } from "../ui/MenuItem";
import { Problem } from "../ui/Page";
import { Sheet } from "../ui/Sheet";
import { useAction } from "../ui/useAction";
import { useReading } from "./context";

export function RecordMenu({ record }: { record: TranscriptRecord }) {
  const [open, setOpen] = useState(false);
  if (!useReading().transcript) return null;
  return (
    <>
      <IconButton
        className="record-menu"
        icon={EllipsisVertical}
        label={t("transcript.actions")}
        onClick={() => setOpen(true)}
      />
      {open && <Actions record={record} onClose={() => setOpen(false)} />}
    </>
  );
}

function Actions({ record, onClose }: { record: TranscriptRecord; onClose: () => void }) {
  const { conversation } = useReading();
  const [online, change, { run, busy, error }] = [useOnline(), useChange(), useAction()];
  const deletes = useCan("transcript.delete", "agent");
  const remove = () => change("transcript.delete", { conversation, order: record.order });
  return (
    <Sheet title={moment(record.time)} onClose={onClose}>
      <div className="card">
        <MenuItem icon={Copy} label={t("action.copy")} onClick={() => run(() => copy(record.text).then(onClose))} />
        {deletes && (
          <MenuItem
            icon={Trash2}
            label={t("action.delete")}
            danger
            disabled={!online || busy}
            onClick={() => run(remove)}
          />
        )}
      </div>
      {deletes && <p className="soft">{t("transcript.deleteHint")}</p>}
      <Problem error={error} />
    </Sheet>
  );
}
