// Menu links that take an admin to a stream in the Timeline, and to its actor in the Inspector.

import { Activity, History } from "lucide-react";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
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
