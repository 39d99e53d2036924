// Says when a usage limit resets, and offers to continue then, at another time, or now.

import { AlarmClock, Play } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import type { ChatState } from "../../core/protocol/types";
import { useAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { ContinueElsewhere } from "../fork/ForkButtons";
import { useCan, useChange } from "../host/hooks";
import { TimeSheet } from "../later/TimeSheet";
import "./usage.css";

interface Props {
  chat: ChatState;
  /** Missing while a message is already on its way. */
  continueNow?: () => void;
}

export function Limited({ chat, continueNow }: Props) {
  const [picking, setPicking] = useState(false);
  const change = useChange();
  const { run, busy } = useAction("toast");
  const canWrite = useCan("chat.send", "agent");
  const canWait = useCan("chat.continue", "agent");
  const now = useNow();
  const resets = chat.limit_resets;
  const hasReset = resets !== null && Date.parse(resets) <= now;
  const continueAt = (at: string) =>
    change("chat.continue", { conversation: chat.id, at, text: t("chat.continueText") });
  return (
    <div className="limited">
      <p className="soft">
        {resets
          ? t(hasReset ? "chat.limitWasReset" : "chat.limitResets", { time: dateAndTime(resets) })
          : t("usage.unknownReset")}
      </p>
      {/* A planned continuation is in the queue, which has its controls. */}
      {canWrite && !chat.continuing && (
        <fieldset className="actions fill" disabled={busy || !continueNow}>
          {canWait && !hasReset && (
            <button
              className="button small primary"
              data-guarded
              onClick={() => (resets ? run(() => continueAt("reset")) : setPicking(true))}
            >
              <AlarmClock />
              {t(resets ? "usage.atReset" : "usage.later")}
            </button>
          )}
          <button className={`button small ${hasReset ? "primary" : ""}`} data-guarded onClick={continueNow}>
            <Play />
            {t(hasReset ? "chat.continue" : "usage.now")}
          </button>
        </fieldset>
      )}
      <ContinueElsewhere conversation={chat.id} />
      {picking && (
        <TimeSheet
          title={t("usage.later")}
          verb={t("later.confirm")}
          act={continueAt}
          onClose={() => setPicking(false)}
        />
      )}
    </div>
  );
}
