// The button that moves a timed message to another time.

import { Clock } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import type { ConversationId, QueuedMessage } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { useChange } from "../host/hooks";
import { TimeSheet } from "./TimeSheet";

export function ChangeTime({ conversation, message }: { conversation: ConversationId; message: QueuedMessage }) {
  const [open, setOpen] = useState(false);
  const change = useChange();
  return (
    <>
      <IconButton icon={Clock} label={t("later.change")} onClick={() => setOpen(true)} />
      {open && (
        <TimeSheet
          title={t("later.change")}
          verb={t("action.save")}
          initial={message.at}
          act={(at) => change("chat.postpone", { conversation, message: message.id, at })}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}
