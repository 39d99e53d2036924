// The sheet that verifies the whole log.

import { useEffect, useState } from "react";
import { t } from "../../core/i18n";
import { stream } from "../../core/tunnel/calls";
import { Sheet } from "../../ui/Sheet";
import { Outcome } from "./Outcome";
import { useLogWork } from "./useLogWork";

export function Verify({ onClose }: { onClose: () => void }) {
  const [standing, start] = useLogWork();
const [tries, setTries] = useState(0);
  useEffect(
    () => start((link, hear, signal) => stream(link, { method: "log.verify", params: {} }, hear, signal)),
    [start, tries],
  );
  return (
    <Sheet title={t("verify.title")} onClose={onClose}>
      <p className="soft">{t("verify.hint")}</p>
      <Outcome standing={standing} done={t("verify.sound")} />
      {Boolean(standing.error) && (
        <button className="button" onClick={() => setTries(tries + 1)}>
          {t("action.retry")}
        </button>
      )}
    </Sheet>
  );
}
