// Lists the devices that request access. The user compares a device's fingerprint words before approving it.

import { useState } from "react";
import { useMachineName } from "../host/allHosts";
import { useChange, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { Words } from "../pairing/Fingerprint";
import type { AccessRequest } from "../../core/protocol/types";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { DEFAULT_GRANT, GrantForm } from "./GrantForm";
import "./devices.css";

export function Requests({ requests }: { requests: AccessRequest[] }) {
  const title = [t("requests.title"), useMachineName()].filter(Boolean).join(" · ");
  if (!requests.length) return null;
  return (
    <section aria-label={title}>
      <h2 className="heading">{title}</h2>
      <ul className="card">
        {requests.map((request) => (
          <RequestRow key={request.id} request={request} />
        ))}
      </ul>
    </section>
  );
}

function RequestRow({ request: { id, name, fingerprint } }: { request: AccessRequest }) {
  const online = useOnline();
  const change = useChange();
  const { run, busy } = useAction("toast");
  const [granting, setGranting] = useState(false);
  const deny = () => change("device.deny", { device: id });
  return (
    <li className="device stack">
      <div>
        <strong>{name}</strong>
        <p className="soft">{t("requests.hint")}</p>
      </div>
      <Words words={fingerprint} />
      <div className="actions fill">
        <button className="button danger" disabled={!online || busy} onClick={() => run(deny)}>
          {t("requests.deny")}
        </button>
        <button className="button primary" data-guarded disabled={!online || busy} onClick={() => setGranting(true)}>
          {t("requests.match")}
        </button>
      </div>
      {granting && (
        <Sheet title={t("devices.grantTitle", { name })} onClose={() => setGranting(false)}>
          <GrantForm
            initial={DEFAULT_GRANT}
            verb={t("requests.approve")}
            act={(grant) => change("device.approve", { device: id, grant })}
          />
        </Sheet>
      )}
    </li>
  );
}
