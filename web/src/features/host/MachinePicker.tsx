// Chooses among the open hosts. It is hidden unless there are several.

import { t } from "../../core/i18n";
import type { Host } from "../../core/sync/host";
import type { HostView } from "../../core/sync/openHosts";
import { Chips } from "../../ui/Chips";
import { useHost } from "./hooks";

export function MachinePicker({ views, onPick }: { views: HostView[]; onPick: (host: Host) => void }) {
  const { key } = useHost();
  if (views.length < 2) return null;
  return (
    <Chips
      legend={t("workspaces.machine")}
      options={views.map(({ host, name, phase }) => [
        host.key,
        phase === "online" ? name : `${name} · ${t(`phase.${phase}`)}`,
      ])}
      value={key}
      onChange={(picked) => views.forEach(({ host }) => host.key === picked && onPick(host))}
    />
  );
}
