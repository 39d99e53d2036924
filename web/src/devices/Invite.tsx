// Makes an invitation, and shows it as a link and as a QR code.

import { useState } from "react";
import { encode } from "uqr";
import { useChange } from "../app/host";
import { t } from "../i18n";
import { clock } from "../i18n/format";
import type { Invitation } from "../protocol/types";
import { Command } from "../ui/Copy";
import { Sheet } from "../ui/Sheet";
import { GrantForm } from "./GrantForm";

export function Invite({ onClose }: { onClose: () => void }) {
  const change = useChange();
  const [invitation, setInvitation] = useState<Invitation>();
  return (
    <Sheet title={t("devices.invite")} onClose={onClose}>
      {invitation ? (
        <>
          {invitation.reachable ? (
            <QrCode text={invitation.url} />
          ) : (
            <p className="caution">{t("devices.unreachable")}</p>
          )}
          <Command text={invitation.url} />
          <p className="soft">{t("devices.expires", { when: clock(invitation.expires) })}</p>
        </>
      ) : (
        <GrantForm
          initial={{ scopes: ["read", "agent"], workspaces: null }}
          verb={t("devices.create")}
          act={(grant) => change("invitation.create", { grant }).then(setInvitation)}
        />
      )}
    </Sheet>
  );
}

/** Black on white in either theme, which is what cameras read. */
function QrCode({ text }: { text: string }) {
  const { data, size } = encode(text, { border: 4 });
  const path = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return (
    <svg
      className="qr"
      role="img"
      aria-label={t("devices.qr")}
      viewBox={`0 0 ${size} ${size}`}
      shapeRendering="crispEdges"
    >
      <rect width={size} height={size} fill="#fff" />
      <path d={path} />
    </svg>
  );
}
