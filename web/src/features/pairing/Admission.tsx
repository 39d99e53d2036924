// The screens shown between choosing a host and being admitted by it.

import type { ReactNode } from "react";
import { useConnection, useHost } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { onHub } from "../hub/served";
import { t } from "../../core/i18n";
import { explainOutage } from "../../core/i18n/explain";
import type { Code, Key } from "../../core/protocol/types";
import type { Startup } from "../../core/sync/startup";
import { finalReason } from "../../core/tunnel/connection";
import { Command } from "../../ui/Copy";
import { Fingerprint } from "./Fingerprint";
import { AdmissionLayout } from "./AdmissionLayout";
import { PairForm } from "./PairForm";
import { UnusedInvitation } from "./UnusedInvitation";

/** Refusals after which the user may request access from the host's owner. */
const REQUESTABLE: Code[] = ["not_paired", "expired", "invitation_used", "invitation_expired", "invitation_invalid"];

interface Props {
  startup: Startup;
  device: Key;
  fallback: boolean;
  children: ReactNode;
}

export function Admission({ startup, device, fallback, children }: Props) {
  const { key, instance } = useHost();
  const { phase, welcome, reason } = useConnection();
  if (phase === "refused") return <Refused key={instance} startup={startup} code={reason?.code} fallback={fallback} />;
  if (phase === "waiting") {
    return (
      <AdmissionLayout title={t("access.waiting")} hint={t("access.compare")}>
        <Fingerprint host={key} device={device} />
        <p className="soft">{t("access.where")}</p>
        <Command text="daymark device approve" />
        <ToMachines />
      </AdmissionLayout>
    );
  }
  if (welcome) {
    return (
      <>
        {children}
        <UnusedInvitation key={instance} startup={startup} />
      </>
    );
  }
  const pairing = !onHub && startup.isInvitedTo(key);
  const outage = pairing ? t("pair.unreachable") : `${explainOutage(reason)} ${t("access.retrying")}`;
  return (
    <AdmissionLayout
      title={t(pairing ? "pair.pairing" : "phase.connecting")}
      hint={phase === "offline" ? outage : undefined}
    >
      <ToMachines />
    </AdmissionLayout>
  );
}

function Refused({ startup, code, fallback }: { startup: Startup; code?: Code; fallback: boolean }) {
  const { key } = useHost();
  const reason = finalReason(code) ?? "not_paired";
  const text = onHub && reason === "not_paired" ? "no_access" : reason;
  const canRequest = onHub && REQUESTABLE.includes(reason);
  const handshakeFailed = reason === "handshake_failed";
  return (
    <AdmissionLayout title={t(`refused.${text}.title`)} hint={handshakeFailed ? undefined : t(`refused.${text}.hint`)}>
      {handshakeFailed && (
        <p className="problem" role="alert">
          {t("refused.handshake_failed.hint")}
        </p>
      )}
      {canRequest && (
        <button className="button primary" onClick={() => startup.requestAccess(key)}>
          {t("access.request")}
        </button>
      )}
      {!reason.startsWith("machine_") && <PairForm startup={startup} secondary={canRequest} />}
      {handshakeFailed && !onHub && (
        <button className="button quiet" onClick={() => startup.begin()}>
          {t(fallback ? "pair.back" : "action.retry")}
        </button>
      )}
      <ToMachines />
    </AdmissionLayout>
  );
}

function ToMachines() {
  if (!onHub) return null;
  return (
    <a className="button quiet" href={href({ page: "machines" })}>
      {t("machines.title")}
    </a>
  );
}
