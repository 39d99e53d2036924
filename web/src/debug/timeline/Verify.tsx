// The sheet that verifies the whole log.

import { useEffect, useState } from "react";
import { t } from "../../core/i18n";
import { stream } from "../../core/tunnel/calls";
import { Sheet } from "../../ui/Sheet";
import { Outcome } from "./Outcome";
import { useLogWork } from "./useLogWork";

export function Verify({ onClose }: { onClose: () => void }) {
  const [status, start] = useLogWork();
  const [tries, setTries] = useState(0);
  useEffect(
    () => start((link, onUpdate, signal) => stream(link, { method: "log.verify", params: {} }, onUpdate, signal)),
    [start, tries],
  );
  return (
    <Sheet title={t("verify.title")} onClose={onClose}>
      <p className="soft">{t("verify.hint")}</p>
      <Outcome status={status} done={t("verify.sound")} />
      {Boolean(status.error) && (
        <button className="button" onClick={() => setTries(tries + 1)}>
          {t("action.retry")}
        </button>
      )}
    </Sheet>
  );
}
