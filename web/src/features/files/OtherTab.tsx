// Compares this tab's text of the open file with another tab's unsaved text.

import { useState } from "react";
import { t } from "../../core/i18n";
import type { StoredEdit } from "../../core/storage/edits";
import { Sheet } from "../../ui/Sheet";
import type { Edits } from "./edits";
import { Versions } from "./Versions";

interface Props {
  edits: Edits;
  here: string;
  other: StoredEdit;
  onClose: () => void;
}

export default function OtherTab({ edits, here, other: latest, onClose }: Props) {
  const [other] = useState(latest);
  const labels = { before: t("otherTab.here"), after: t("otherTab.there"), legend: t("otherTab.legend") };
  return (
    <Sheet title={t("otherTab.title")} onClose={onClose}>
      <p>{t("otherTab.hint")}</p>
      <Versions before={here} after={other.text} labels={labels} />
      <div className="actions fill">
        <button
          className="button danger"
          onClick={() => {
            edits.discardOther(other);
            onClose();
          }}
        >
          {t("otherTab.discard")}
        </button>
        <button
          className="button primary"
          data-guarded
          onClick={() => {
            edits.adopt(other);
            onClose();
          }}
        >
          {t("otherTab.adopt")}
        </button>
      </div>
    </Sheet>
  );
}
