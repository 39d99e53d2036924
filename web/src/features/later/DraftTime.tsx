// Shows the time that a draft will be sent at, with a button that removes the time.

import { Clock, X } from "lucide-react";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import "./later.css";

export function DraftTime({ at, onRemove }: { at: string; onRemove: () => void }) {
  return (
    <div className="draft-time">
      <button className="chip" data-guarded onClick={onRemove}>
        <Clock />
        <span className="clip">{t("later.queued", { time: dateAndTime(at) })}</span>
        <X role="img" aria-label={t("later.remove")} />
      </button>
    </div>
  );
}
