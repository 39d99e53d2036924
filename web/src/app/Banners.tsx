// Banners above every screen: the state of the connection, and actors that the Inspector has paused.

import { CloudOff, Pause, Unplug } from "lucide-react";
import { useStore } from "zustand";
import { t } from "../core/i18n";
import { explainOutage } from "../core/i18n/explain";
import { href, type Route } from "../core/navigation/route";
import { isViewer } from "../core/protocol/viewer";
import { pausesOf } from "../debug/inspector/pauses";
import { useMachineName, useOpenHosts } from "../features/host/allHosts";
import { useConnection, useHost } from "../features/host/hooks";

export function ConnectionBanner() {
  const host = useHost();
  const hosts = useOpenHosts();
  const machine = useMachineName();
  const { phase, reason, welcome } = useConnection();
  return (
    <div role="status">
      {phase === "offline" && (
        <p className="banner">
          <CloudOff />
          <span>
            {machine && <b>{machine}: </b>}
            {isViewer(welcome) ? explainOutage(reason) : t("banner.offline", { why: explainOutage(reason) })}
          </span>
          <button onClick={() => host.connection.wake()}>{t("banner.retry")}</button>
        </p>
      )}
      {phase === "disconnected" && (
        <p className="banner">
          <Unplug />
          <span>{t("banner.disconnected")}</span>
          <button onClick={() => hosts.reconnect()}>{t("banner.connect")}</button>
        </p>
      )}
    </div>
  );
}

/** Shown everywhere but on the paused actor's Inspector page, because a pause looks like a broken host. */
export function PauseBanner({ route }: { route: Route }) {
  const { key, connection } = useHost();
  const pauses = pausesOf(connection);
  const held = useStore(pauses.held);
  const unseen = held.find(
    ({ actor }) => route.page !== "inspector" || route.actor !== actor || (route.host ?? key) !== key,
  );
  if (!unseen) return null;
  return (
    <p className="banner" role="status">
      <Pause />
      <span>{t("pause.banner", { count: held.length })}</span>
      <a href={href({ page: "inspector", actor: unseen.actor, host: key })}>{t("pause.show")}</a>
      <button onClick={() => pauses.endAll()}>{t("pause.resume")}</button>
    </p>
  );
}
