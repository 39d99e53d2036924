// The Devices page: paired devices, pending access requests and open invitations.

import { Plus } from "lucide-react";
import { useState } from "react";
import { useChange, useConnection, useFeed, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { timeOfDay, dateAndTime } from "../../core/i18n/format";
import type { Device, OpenInvitation } from "../../core/protocol/types";
import { Page, Problem } from "../../ui/Page";
import { Confirm, Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { describeGrant, GrantForm } from "./GrantForm";
import { Invite } from "./Invite";
import { Requests } from "./Requests";
import "./devices.css";

export function Devices() {
  const { value, error } = useFeed("device.watch", {});
  const [inviting, setInviting] = useState(false);
  const online = useOnline();
  const now = useNow();
  const invitations = value?.invitations.filter(({ expires }) => Date.parse(expires) > now) ?? [];
  return (
    <Page title={t("devices.title")} parent={{ page: "host" }}>
      <Problem error={error} />
      {!value && !error && <p className="soft">{t("app.loading")}</p>}
      {value && <Requests requests={value.requests} />}
      {value && (
        <ul className="card" aria-label={t("devices.title")}>
          {value.devices.map((device) => (
            <DeviceRow key={device.id} device={device} />
          ))}
        </ul>
      )}
      <button className="button primary" disabled={!online} onClick={() => setInviting(true)}>
        <Plus />
        {t("devices.invite")}
      </button>
      {invitations.length > 0 && (
        <section aria-label={t("devices.invitations")}>
          <h2 className="heading">{t("devices.invitations")}</h2>
          <ul className="card">
            {invitations.map((invitation) => (
              <InvitationRow key={invitation.id} invitation={invitation} />
            ))}
          </ul>
        </section>
      )}
      {inviting && <Invite onClose={() => setInviting(false)} />}
    </Page>
  );
}

function DeviceRow({ device }: { device: Device }) {
  const [sheet, setSheet] = useState<"grant" | "revoke">();
  const online = useOnline();
  const change = useChange();
  const mine = useConnection().welcome?.device === device.id;
  const { id, name } = device;
  const close = () => setSheet(undefined);
  return (
    <li className="device">
      <div className="actions">
        <strong>{name}</strong>
        {mine && <span className="tag">{t("devices.this")}</span>}
        {online && (
          <span className={`tag status ${device.online ? "good" : ""}`}>
            {t(device.online ? "devices.online" : "devices.offline")}
          </span>
        )}
      </div>
      <p className="soft">{device.owner ? t("devices.owner") : describeGrant(device)}</p>
      <p className="soft">
        <code>{id.slice(0, 8)}</code> · {t("devices.paired", { when: dateAndTime(device.paired) })}
      </p>
      {!device.owner && (
        <div className="actions">
          <button className="button small" disabled={!online} onClick={() => setSheet("grant")}>
            {t("devices.grant")}
          </button>
          <button className="button small danger" disabled={!online} onClick={() => setSheet("revoke")}>
            {t("devices.revoke")}
          </button>
        </div>
      )}
      {sheet === "grant" && (
        <Sheet title={t("devices.grantTitle", { name })} onClose={close}>
          <GrantForm
            initial={device}
            verb={t("action.save")}
            act={(grant) => change("device.grant", { device: id, grant }).then(close)}
          />
        </Sheet>
      )}
      {sheet === "revoke" && (
        <Confirm
          title={t("devices.revokeTitle", { name })}
          verb={t("devices.revoke")}
          act={() => change("device.revoke", { device: id })}
          onClose={close}
        >
          {mine && <strong>{t("devices.revokeSelf")} </strong>}
          {t("devices.revokeHint")}
        </Confirm>
      )}
    </li>
  );
}

function InvitationRow({ invitation }: { invitation: OpenInvitation }) {
  const online = useOnline();
  const change = useChange();
  const { run, busy } = useAction("toast");
  const withdraw = () => change("invitation.revoke", { invitation: invitation.id });
  return (
    <li className="line">
      <span className="grow">
        {describeGrant(invitation)}
        <span className="soft">{t("devices.expires", { when: timeOfDay(invitation.expires) })}</span>
      </span>
      <button className="button small danger" disabled={!online || busy} onClick={() => run(withdraw)}>
        {t("devices.withdraw")}
      </button>
    </li>
  );
}
