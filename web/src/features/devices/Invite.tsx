// Makes an invitation, and shows it as a link and as a QR code.

import { useState } from "react";
import { useChange, useFeed } from "../host/hooks";
import { t } from "../../core/i18n";
import { timeOfDay } from "../../core/i18n/format";
import type { Invitation } from "../../core/protocol/types";
import { Command } from "../../ui/Copy";
import { Option } from "../../ui/Option";
import { QrCode } from "../../ui/QrCode";
import { Sheet } from "../../ui/Sheet";
import { DEFAULT_GRANT, GrantForm } from "./GrantForm";
import "./devices.css";

export function Invite({ onClose }: { onClose: () => void }) {
  const change = useChange();
  const hub = useFeed("hub.watch", {}).value;
  const [invitation, setInvitation] = useState<Invitation>();
  const [direct, setDirect] = useState(false);
  return (
    <Sheet title={t("devices.invite")} onClose={onClose}>
      {invitation ? (
        <InvitationCode invitation={invitation} />
      ) : (
        <GrantForm
          initial={DEFAULT_GRANT}
          verb={t("devices.create")}
          act={(grant) => change("invitation.create", { grant, direct }).then(setInvitation)}
        >
          {hub?.url && hub.state !== "revoked" && (
            <div className="card">
              <Option
                type="checkbox"
                label={t("devices.throughHub")}
                hint={t("devices.throughHubHint")}
                checked={!direct}
                onChange={() => setDirect(!direct)}
              />
            </div>
          )}
        </GrantForm>
      )}
    </Sheet>
  );
}

export function InvitationCode({ invitation }: { invitation: Invitation }) {
  return (
    <>
      {invitation.reachable ? (
        <QrCode text={invitation.url} label={t("devices.qr")} />
      ) : (
        <p className="caution">{t("devices.unreachable")}</p>
      )}
      <Command text={invitation.url} />
      <p className="soft">{t("devices.expires", { when: timeOfDay(invitation.expires) })}</p>
    </>
  );
}
