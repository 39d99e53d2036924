// Approves or denies a code from a host that wants to enroll, or from a command line that wants to sign in.

import { useEffect, useState } from "react";
import { t } from "../../core/i18n";
import { Fingerprint } from "../pairing/Fingerprint";
import type { Approval } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import type { Hub } from "../../core/hub/hub";

export function Approve({ hub, code, onClose }: { hub: Hub; code: string; onClose: () => void }) {
  const [{ asked, failure }, setShown] = useState<{ asked?: Approval; failure?: unknown }>({});
  const { run, busy, error } = useAction();
  useEffect(() => {
    hub.call("approval.show", { code }).then(
      (asked) => setShown({ asked }),
      (failure: unknown) => setShown({ failure }),
    );
  }, [hub, code]);

  if (!asked) {
    return (
      <Sheet title={t("approve.title")} onClose={onClose}>
        {failure ? <Problem error={failure} /> : <p className="soft">{t("app.loading")}</p>}
      </Sheet>
    );
  }
  const { name, host } = asked;
  const answer = (approve: boolean) => run(() => hub.call("approval.answer", { code, approve }).then(onClose));
  return (
    <Sheet title={t(host ? "approve.host" : "approve.shell", { name })} onClose={onClose}>
      {host ? (
        <>
          <p>{t("approve.hostHint")}</p>
          <Fingerprint host={host} />
        </>
      ) : (
        <p className="caution">{t("approve.shellHint", { code })}</p>
      )}
      <Problem error={error} />
      <div className="actions fill">
        <button className="button danger" disabled={busy} onClick={() => answer(false)}>
          {t("requests.deny")}
        </button>
        <button className="button primary" data-guarded disabled={busy} onClick={() => answer(true)}>
          {t("requests.approve")}
        </button>
      </div>
    </Sheet>
  );
}
