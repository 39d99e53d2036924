// The two forms for signing in by e-mail: the address, and then the code that was sent to it.

import { useEffect, useState } from "react";
import { t } from "../../core/i18n";
import { AdmissionLayout } from "../pairing/AdmissionLayout";
import type { Key } from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { useTabText } from "../../ui/useTabText";
import type { Hub } from "../../core/hub/hub";

interface PendingEmail {
  address: string;
  flow: Key;
}

/**
 * The pending sign-in survives a reload, because a phone may unload the page while the user reads their mail.
 */
export function usePendingEmail(): [PendingEmail | undefined, (sent?: PendingEmail) => void] {
  const [text, setText] = useTabText("mailed");
  useEffect(() => () => tab.clear("mailed"), []);
  const [, flow, address = ""] = /^(\w+) (.*)/.exec(text) ?? [];
  return [flow ? { flow, address } : undefined, (sent) => setText(sent ? `${sent.flow} ${sent.address}` : "")];
}

export function EmailAddress({ hub, onSent }: { hub: Hub; onSent: (sent: PendingEmail) => void }) {
  const [address, setAddress] = useState("");
  const { run, busy, error } = useAction();
  const send = async () => onSent({ address, ...(await hub.callAnonymously("email.begin", { address })) });
  return (
    <Form submit={() => run(send)}>
      <Field label={t("email.address")} type="email" autoComplete="email" value={address} onChange={setAddress} />
      <Problem error={error} />
      <button className="button" disabled={busy}>
        {t("email.send")}
      </button>
    </Form>
  );
}

export function EmailCode({
  hub,
  sent: { address, flow },
  onBack,
}: {
  hub: Hub;
  sent: PendingEmail;
  onBack: () => void;
}) {
  const [code, setCode] = useState("");
  const { run, busy, error } = useAction();
  async function finish() {
    const outset = await hub.beginSignIn();
    await hub.adopt(await hub.callAnonymously("email.finish", { flow, code, device: hub.device }), outset);
  }
  return (
    <AdmissionLayout title={t("email.title")} hint={t("email.hint", { address })}>
      <Form submit={() => run(finish)}>
        <Field
          label={t("email.code")}
          inputMode="numeric"
          autoComplete="one-time-code"
          autoFocus
          value={code}
          onChange={setCode}
        />
        <Problem error={error} />
        <button className="button primary" disabled={busy}>
          {t("signIn.title")}
        </button>
      </Form>
      <button className="button quiet" onClick={onBack}>
        {t("email.again")}
      </button>
    </AdmissionLayout>
  );
}
