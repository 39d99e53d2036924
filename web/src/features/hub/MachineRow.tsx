// One machine's row on the Machines page: its status and actions.

import { useState } from "react";
import { machineHref } from "../../core/navigation/machineHref";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import { forgetHost } from "../../core/storage/identity";
import { Confirm } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import type { Hub } from "../../core/hub/hub";
import type { Machine } from "../../core/hub/listing";

interface Props {
  hub: Hub;
  machine: Machine;
  /** Whether this tab has the machine open. */
  open: boolean;
  onChange: () => void;
}

export function MachineRow({ hub, machine, open, onChange }: Props) {
  const { host, name, enabled, online, paired, formerKey } = machine;
  const [sheet, setSheet] = useState<"revoke" | "forget">();
  const { run, busy } = useAction("toast");
  const close = () => setSheet(undefined);
  const toggle = () => hub.call("machine.enable", { host, enabled: !enabled }).then(onChange);
  const status = !enabled ? "disabled" : online ? "online" : "offline";
  return (
    <li className="device">
      <div className="actions">
        <strong>{name}</strong>
        {open && <span className="tag">{t("machines.thisTab")}</span>}
        <span className={`tag status ${online ? "good" : ""}`}>{t(`hubState.${status}`)}</span>
      </div>
      <p className="soft">{t(paired ? "machines.paired" : "machines.unpaired")}</p>
      <p className="soft">
        <code>{host.slice(0, 8)}</code> · {t("machines.enrolled", { when: dateAndTime(machine.enrolled) })}
      </p>
      {formerKey && (
        <p className="problem" role="alert">
          {t("machines.changedKey", { name })}
        </p>
      )}
      <div className="actions">
        {formerKey ? (
          <button className="button small" onClick={() => setSheet("forget")}>
            {t("machines.forget")}
          </button>
        ) : (
          <a className={`button small ${online ? "primary" : ""}`} href={machineHref(host)}>
            {t("machines.open")}
          </a>
        )}
        <button className="button small" data-guarded disabled={busy} onClick={() => run(toggle)}>
          {t(enabled ? "machines.disable" : "machines.enable")}
        </button>
        <button className="button small danger" onClick={() => setSheet("revoke")}>
          {t("devices.revoke")}
        </button>
      </div>
      {sheet === "revoke" && (
        <Confirm
          title={t("devices.revokeTitle", { name })}
          verb={t("devices.revoke")}
          act={() => hub.call("machine.revoke", { host }).then(onChange)}
          onClose={close}
        >
          {t("machines.revokeHint")}
        </Confirm>
      )}
      {sheet === "forget" && formerKey && (
        <Confirm
          title={t("machines.forgetTitle", { name })}
          verb={t("machines.forget")}
          act={async () => forgetHost(await hub.storage, formerKey).then(onChange)}
          onClose={close}
        >
          {t("machines.forgetHint")}
        </Confirm>
      )}
    </li>
  );
}
