// Names the other hosts that are not connected, whose rows may therefore be out of date.

import { CloudOff } from "lucide-react";
import { useHostViews } from "../host/allHosts";
import { useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";

export function Unreachable() {
  const open = useHost();
  // The open host has the banner instead.
  const views = useHostViews().filter(
    ({ host, phase }) => host !== open && (phase === "offline" || phase === "refused"),
  );
  return views.map(({ host, name, phase }) => (
    <a key={host.instance} className="unreachable soft" href={href({ page: "host", host: host.key })}>
      <CloudOff />
      {t(phase === "offline" ? "list.machineOffline" : "list.machineRefused", { name })}
    </a>
  ));
}
