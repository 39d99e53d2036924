// Explains why an invitation link did not change an already paired device's grant, and offers to switch to
// the link's grant.

import { useState } from "react";
import { useConnection } from "../host/hooks";
import { describeGrant } from "../devices/GrantForm";
import { t } from "../../core/i18n";
import type { Startup } from "../../core/sync/startup";
import { Sheet } from "../../ui/Sheet";

export function UnusedInvitation({ startup }: { startup: Startup }) {
  const { welcome } = useConnection();
  const [dismissed, setDismissed] = useState(false);
  if (!welcome?.unused_invitation || dismissed) return null;
  const { grant, open } = welcome.unused_invitation;
  function keep() {
    startup.dropInvitation();
    setDismissed(true);
  }
  return (
    <Sheet title={t(open ? "unused.title" : "unused.spentTitle")} onClose={keep}>
      <p>{t(open ? "unused.hint" : "unused.spentHint")}</p>
      <div className="card">
        <p className="line">{t("host.scopes", { scopes: describeGrant(welcome.grant) })}</p>
        <p className="line">{t("unused.offer", { scopes: describeGrant(grant) })}</p>
      </div>
      <div className="actions fill">
        <button className="button" onClick={keep}>
          {t(open ? "unused.keep" : "action.dismiss")}
        </button>
        {open && (
          <button className="button primary" data-guarded onClick={() => startup.replaceGrant()}>
            {t("unused.replace")}
          </button>
        )}
      </div>
    </Sheet>
  );
}
