// The composer's button that sends its draft at a later time.

import { Clock } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import { IconButton } from "../../ui/IconButton";
import { useCan } from "../host/hooks";
import { TimeSheet } from "./TimeSheet";

export function SendLater({ initial, onSend }: { initial?: string; onSend: (at: string) => void }) {
  const [open, setOpen] = useState(false);
  if (!useCan("chat.postpone", "agent")) return null;
  return (
    <>
      <IconButton icon={Clock} label={t("later.send")} onClick={() => setOpen(true)} />
      {open && (
        <TimeSheet
          title={t("later.send")}
          verb={t("later.confirm")}
          initial={initial}
          act={(at) => Promise.resolve(onSend(at))}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}
