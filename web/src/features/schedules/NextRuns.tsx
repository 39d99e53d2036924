// Lists the times of a schedule's next runs.

import { t } from "../../core/i18n";
import { inZone } from "./presets";
import "./schedules.css";

export function NextRuns({ times, zone }: { times: string[]; zone: string }) {
  return (
    <div>
      <h2 className="heading">{t("schedules.next")}</h2>
      <ol className="next-runs" aria-label={t("schedules.next")}>
        {times.map((time) => (
          <li key={time} className="tag">
            {inZone(time, zone)}
          </li>
        ))}
      </ol>
    </div>
  );
}
