// The Settings page: the host and its connection, workspaces, notifications, hub, and the link to its devices.

import { ChevronRight, MonitorSmartphone, Server } from "lucide-react";
import { useHostViews, useOpenHosts } from "../host/allHosts";
import { useCan, useConnection, useFeed } from "../host/hooks";
import { MachinePicker } from "../host/MachinePicker";
import { href, replaceRoute } from "../../core/navigation/route";
import { describeGrant } from "../devices/GrantForm";
import { t } from "../../core/i18n";
import { Notifications } from "../notifications/Notifications";
import { Page } from "../../ui/Page";
import { HubStatus } from "./HubStatus";
import { Phone } from "./Phone";
import { Power } from "./Power";
import { Workspaces } from "./Workspaces";

export function HostPage() {
  const hosts = useOpenHosts();
  const views = useHostViews();
  const { phase, welcome } = useConnection();
  const isAdmin = useCan("device.watch", "admin");
  const canSubscribe = useCan("push.subscribe", "read");
  const canSetUpPhone = useCan("phone.set_up", "admin");
  const canStop = useCan("host.stop", "admin");
  if (!welcome) return null;
  return (
    <Page title={t("host.title")}>
      <MachinePicker views={views} onPick={({ key }) => replaceRoute({ page: "host", host: key })} />
      <div className="card">
        <div className="line">
          <Server />
          <span className="grow">
            <span className="actions">
              <strong className="grow">{welcome.host}</strong>
              <span className={`tag ${phase === "online" ? "good" : ""}`}>{t(`phase.${phase}`)}</span>
            </span>
            <span className="soft">{t("host.version", { version: welcome.version })}</span>
            <span className="soft">{t("host.scopes", { scopes: describeGrant(welcome.grant) })}</span>
          </span>
        </div>
        {isAdmin && <ToDevices />}
      </div>
      {canSetUpPhone && <Phone />}
      <Workspaces />
      {canSubscribe && <Notifications />}
      <HubStatus />
      {canStop && <Power />}
      {phase !== "disconnected" && (
        <button className="button danger" onClick={() => hosts.disconnect()}>
          {t("host.disconnect")}
        </button>
      )}
    </Page>
  );
}

function ToDevices() {
  const count = useFeed("device.watch", {}).value?.requests.length ?? 0;
  return (
    <a className="line" href={href({ page: "devices" })}>
      <MonitorSmartphone />
      <span className="grow">
        <strong>{t("devices.title")}</strong>
        <span className="soft">{count ? t("requests.count", { count }) : t("host.devicesHint")}</span>
      </span>
      {count > 0 && <span className="count">{count}</span>}
      <ChevronRight />
    </a>
  );
}
