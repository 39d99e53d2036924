// Lets Safari on an iPhone pair the installed app, which starts with empty storage and so is another device.

import { useCan, useChange, useConnection, useOnline } from "../host/hooks";
import { onHub } from "../hub/served";
import { t } from "../../core/i18n";
import { copy } from "../../ui/Copy";
import { Problem } from "../../ui/Page";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";

export function LinkForApp() {
  const { welcome } = useConnection();
  const online = useOnline();
  const change = useChange();
  const mayInvite = useCan("invitation.create", "admin");
  const { run, busy, error } = useAction();
  if (!welcome || !mayInvite) return <p className="soft">{t("pair.appScan")}</p>;
  const invite = async () => (await change("invitation.create", { grant: welcome.grant, direct: !onHub })).url;
  const copyLink = () => copy(invite).then(() => toast(t("pair.appCopied")));
  return (
    <>
      <Problem error={error} />
      <button className="button" disabled={busy || !online} onClick={() => run(copyLink)}>
        {t("pair.appCopy")}
      </button>
    </>
  );
}
