// Strips across the top, for what affects every screen.

import { CloudOff, TriangleAlert, Unplug } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { t } from "../i18n";
import { explainOutage } from "../i18n/explain";
import type { Storage, Trouble } from "../storage/database";
import { reconnect } from "../sync/startup";
import { useConnection, useHost } from "./host";

export function ConnectionBanner() {
  const host = useHost();
  const { phase, reason } = useConnection();
  return (
    <div role="status">
      {phase === "offline" && (
        <p className="banner">
          <CloudOff />
          <span>{t("banner.offline", { why: explainOutage(reason) })}</span>
          <button onClick={() => host.connection.wake()}>{t("banner.retry")}</button>
        </p>
      )}
      {phase === "disconnected" && (
        <p className="banner">
          <Unplug />
          <span>{t("banner.disconnected")}</span>
          <button onClick={() => reconnect(host)}>{t("banner.connect")}</button>
        </p>
      )}
    </div>
  );
}

export function Troubles({ storage }: { storage: Storage }) {
  const [dismissed, setDismissed] = useState<Trouble[]>([]);
  const troubles = useStore(storage.troubles).filter((trouble) => !dismissed.includes(trouble));
  return troubles.map((trouble) => (
    <p className="banner" role="alert" key={trouble}>
      <TriangleAlert />
      <span>{t(`trouble.${trouble}`)}</span>
      <button onClick={() => setDismissed([...dismissed, trouble])}>{t("action.dismiss")}</button>
    </p>
  ));
}
