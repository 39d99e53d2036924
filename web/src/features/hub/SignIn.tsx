// The hub's sign-in page, with the methods that the hub offers.

import { KeyRound } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import { AdmissionLayout } from "../pairing/AdmissionLayout";
import type { HubInfo } from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { EmailAddress, EmailCode, usePendingEmail } from "./Email";
import { pendingActions } from "./pendingActions";
import { leaveForGithub, returnFromGithub } from "./github";
import type { Hub } from "../../core/hub/hub";
import { signInWithNewPasskey, signInWithPasskey } from "./ceremonies";
import { usePolled } from "./usePolled";

const describe = (hub: Hub) => hub.callAnonymously("hub.info", {});

export function SignIn({ hub }: { hub: Hub }) {
  const info = usePolled(hub, describe, "once");
  const { run, busy, error } = useAction();
  const { approve, callback } = useStore(pendingActions);
  const [sent, setSent] = usePendingEmail();
  const [signingUp, setSigningUp] = useState(false);
  const finish = useEffectEvent((query: string) => run(() => returnFromGithub(hub, query)));
  useEffect(() => {
    if (!callback) return;
    pendingActions.setState({ callback: undefined });
    finish(callback);
  }, [callback]);

  if (sent) return <EmailCode hub={hub} sent={sent} onBack={() => setSent(undefined)} />;
  const purpose = approve ? "approve" : tab.get("invitation") ? "pair" : "reach";
  const offers = info.value;
  return (
    <AdmissionLayout title={t("signIn.title")} hint={t(`signIn.to.${purpose}`)}>
      <Problem error={error ?? info.error} />
      {offers && <Address info={offers} />}
      {offers?.passkeys && (
        <button className="button primary" disabled={busy} onClick={() => run(() => signInWithPasskey(hub))}>
          <KeyRound />
          {t("signIn.passkey")}
        </button>
      )}
      {offers?.github && (
        <button className="button" disabled={busy} onClick={() => run(() => leaveForGithub(hub))}>
          {t("signIn.github")}
        </button>
      )}
      {offers?.email && <EmailAddress hub={hub} onSent={setSent} />}
      {offers?.passkeys && offers.passkey_sign_up && (
        <button className="button quiet" onClick={() => setSigningUp(true)}>
          {t("signIn.join")}
        </button>
      )}
      {offers?.passkeys && <p className="soft">{t("signIn.noPasskey")}</p>}
      {signingUp && <SignUp hub={hub} onClose={() => setSigningUp(false)} />}
    </AdmissionLayout>
  );
}

/** Warns when the hub's address is unsuitable: passkeys and GitHub work only at its configured address. */
function Address({ info }: { info: HubInfo }) {
  if (!info.passkeys) return <p className="caution">{t("signIn.needsName")}</p>;
  if (new URL(info.url).origin === location.origin) return null;
  return (
    <p className="caution">
      {t("signIn.otherAddress")} <a href={info.url}>{info.url}</a>
    </p>
  );
}

function SignUp({ hub, onClose }: { hub: Hub; onClose: () => void }) {
  const [name, setName] = useState("");
  const { run, busy, error } = useAction();
  return (
    <Sheet title={t("signIn.join")} onClose={onClose}>
      <Form submit={() => run(() => signInWithNewPasskey(hub, { name }))}>
        <Field label={t("signIn.name")} autoComplete="nickname" value={name} onChange={setName} />
        <Problem error={error} />
        <button className="button primary" disabled={busy}>
          {t("passkey.create")}
        </button>
      </Form>
    </Sheet>
  );
}
