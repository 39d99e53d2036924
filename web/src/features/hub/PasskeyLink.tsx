// The page opened by a link that adds a passkey: during set-up, for recovery, or on another device.

import { KeyRound } from "lucide-react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import { AdmissionLayout } from "../pairing/AdmissionLayout";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { setPendingAction } from "./pendingActions";
import type { Hub } from "../../core/hub/hub";
import { signInWithNewPasskey } from "./ceremonies";

export function PasskeyLink({ hub, link }: { hub: Hub; link: string }) {
  const token = useStore(hub.token);
  const { run, busy, error } = useAction();
  const leave = () => setPendingAction("passkey");
  return (
    <AdmissionLayout title={t("passkey.title")} hint={t("passkey.hint")}>
      {token && !busy && <p className="caution">{t("passkey.replaces")}</p>}
      <Problem error={error} />
      <button
        className="button primary"
        disabled={busy}
        onClick={() => run(() => signInWithNewPasskey(hub, { link }).then(leave))}
      >
        <KeyRound />
        {t("passkey.create")}
      </button>
      <button className="button quiet" onClick={leave}>
        {t("action.cancel")}
      </button>
    </AdmissionLayout>
  );
}
