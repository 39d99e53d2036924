// The settings for this host's notifications on this device.

import { Bell, BellOff } from "lucide-react";
import { useEffect, useState } from "react";
import { useChange, useHost, useOnline } from "../host/hooks";
import { LinkForApp } from "../pairing/LinkForApp";
import { t } from "../../core/i18n";
import { Problem } from "../../ui/Page";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { isOn, unavailableReason, renew, turnOff, turnOn } from "./subscription";

export function Notifications() {
  const host = useHost();
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  const [on, setOn] = useState<boolean>();
  useEffect(() => {
    if (!busy) isOn(host).then(setOn, () => setOn(false));
  }, [host, busy]);
  async function test() {
    await renew(host);
    await change("push.test", {});
    toast(t("push.sent"));
  }
  const why = unavailableReason();
  return (
    <section aria-label={t("push.title")}>
      <h2 className="heading">{t("push.title")}</h2>
      <div className="stack">
        <div className="card">
          <div className="line">
            {on ? <Bell /> : <BellOff />}
            <span className="grow">
              <strong>{t(on ? "push.on" : "push.off")}</strong>
              <span className="soft">{t(why ? `push.obstacle.${why}` : "push.hint")}</span>
            </span>
          </div>
        </div>
        {why === "install" && <LinkForApp />}
        <Problem error={error} />
        {on && (
          <div className="actions fill">
            <button className="button" disabled={busy || !online} onClick={() => run(test)}>
              {t("push.test")}
            </button>
            <button className="button" disabled={busy} onClick={() => run(() => turnOff(host))}>
              {t("push.turnOff")}
            </button>
          </div>
        )}
        {on === false && !why && (
          <button className="button" disabled={busy || !online} onClick={() => run(() => turnOn(host))}>
            {t("push.turnOn")}
          </button>
        )}
      </div>
    </section>
  );
}
