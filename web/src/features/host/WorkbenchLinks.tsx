// Menu links that take an admin to a stream in the Timeline, and to its actor in the Inspector.

import { Activity, History } from "lucide-react";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import { useCan } from "./hooks";

export function WorkbenchLinks({ stream }: { stream: string }) {
  const replays = useCan("log.streams", "admin");
  const inspects = useCan("actor.watch", "admin");
  if (!replays) return null;
  return (
    <div className="card">
      <a className="menu-item" href={href({ page: "timeline", stream })}>
        <History />
        {t("timeline.open")}
      </a>
      {inspects && (
        <a className="menu-item" href={href({ page: "inspector", actor: stream })}>
          <Activity />
          {t("inspector.open")}
        </a>
      )}
    </div>
  );
}
