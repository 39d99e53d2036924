// Chooses between the host and the machines that it reaches over SSH. It is hidden if there are none.

import { useCan, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import { Problem } from "../../ui/Page";

export function MachineChoice({ chosen, onChoose }: { chosen?: string; onChoose: (connection?: string) => void }) {
  const { value: connections, error } = useQuery("connection.list", useCan("connection.list", "admin") ? {} : null);
  if (!connections?.length) return <Problem error={error} />;
  return (
    <label className="field">
      <span className="label">{t("workspaces.machine")}</span>
      <select className="input" value={chosen ?? ""} onChange={({ target }) => onChoose(target.value || undefined)}>
        <option value="">{t("workspaces.theHost")}</option>
        {connections.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  );
}
