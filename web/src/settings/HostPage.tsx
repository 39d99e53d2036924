// The host: this tab's connection to it, its workspaces, notifications and hub, and the way to its devices.

import { ChevronRight, MonitorSmartphone, Server } from "lucide-react";
import { useCan, useConnection, useFeed, useHost } from "../app/host";
import { href } from "../app/route";
import { describeGrant } from "../devices/GrantForm";
import { t } from "../i18n";
import { Notifications } from "../notifications/Notifications";
import { disconnect } from "../sync/startup";
import { Page } from "../ui/Page";
import { HubStanding } from "./HubStanding";
import { Workspaces } from "./Workspaces";

export function HostPage() {
  const host = useHost();
  const { phase, welcome } = useConnection();
  const administers = useCan("device.watch", "admin");
  const notifies = useCan("push.subscribe", "read");
  if (!welcome) return null;
  return (
    <Page title={t("host.title")}>
      <div className="card">
        <div className="line">
          <Server />
          <span className="grow">
            <strong>{welcome.host}</strong>
            <span className="soft">{t("host.version", { version: welcome.version })}</span>
            <span className="soft">{t("host.scopes", { scopes: describeGrant(welcome.grant) })}</span>
          </span>
          <span className={`tag ${phase === "online" ? "good" : ""}`}>{t(`phase.${phase}`)}</span>
        </div>
        {administers && <ToDevices />}
      </div>
      <Workspaces />
      {notifies && <Notifications />}
      <HubStanding />
      {phase !== "disconnected" && (
        <button className="button danger" onClick={() => disconnect(host)}>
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
