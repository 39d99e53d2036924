// Menu links that take an admin to a stream in the Timeline, and to its actor in the Inspector.

import { Activity, History } from "lucide-react";
import { useCan } from "./hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";

export function WorkbenchLinks({ stream }: { stream: string }) {
  const [replays, inspects] = [useCan("log.streams", "admin"), useCan("actor.watch", "admin")];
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
