// Menu links that take an admin to a stream in the Timeline, and to its actor in the Inspector.

import { Activity, History } from "lucide-react";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import type { ConversationId } from "../../core/protocol/types";
import { useCan } from "./hooks";

export function WorkbenchLinks({ stream }: { stream: string }) {
  const canReplay = useCan("log.streams", "admin");
  const canInspect = useCan("actor.watch", "admin");
  if (!canReplay) return null;
  return (
    <div className="card">
      <a className="menu-item" href={href({ page: "timeline", stream })}>
        <History />
        {t("timeline.open")}
      </a>
      {canInspect && (
        <a className="menu-item" href={href({ page: "inspector", actor: stream })}>
          <Activity />
          {t("inspector.open")}
        </a>
      )}
    </div>
  );
}

/** Opens the Timeline where a turn failed. Without `at`, that is the conversation's latest event. */
export function FailureLink({ conversation, at }: { conversation: ConversationId; at?: number }) {
  if (!useCan("log.streams", "admin")) return null;
  return (
    <a className="button small quiet" href={href({ page: "timeline", stream: `conversation/${conversation}`, at })}>
      <History />
      {t("timeline.failure")}
    </a>
  );
}
