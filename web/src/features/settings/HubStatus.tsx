// Shows the host's connection to its hub, or how to enroll it with one.

import { ChevronRight, Cloud, LayoutGrid } from "lucide-react";
import { useFeed, useOnline } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { onHub } from "../hub/served";
import { t } from "../../core/i18n";
import { explainStanding } from "../../core/i18n/explain";

export function HubStatus() {
  const { value } = useFeed("hub.watch", {});
  const online = useOnline();
  const status = online ? value : undefined;
  if (status === undefined && !onHub) return null;
  return (
    <section aria-label={t("host.hub")}>
      <h2 className="heading">{t("host.hub")}</h2>
      <div className="card">
        {status !== undefined && (
          <div className="line">
            <Cloud />
            <span className="grow">
              <strong>{status ? (status.url ?? t("host.hub")) : t("host.noHub")}</strong>
              <span className="soft">{status ? explainStanding(status) : t("host.noHubHint")}</span>
            </span>
            {status && (
              <span className={`tag ${status.state === "online" ? "good" : ""}`}>{t(`hubState.${status.state}`)}</span>
            )}
          </div>
        )}
        {onHub && (
          <a className="line" href={href({ page: "machines" })}>
            <LayoutGrid />
            <span className="grow">
              <strong>{t("machines.title")}</strong>
              <span className="soft">{t("host.machinesHint")}</span>
            </span>
            <ChevronRight />
          </a>
        )}
      </div>
    </section>
  );
}
