// The Settings card for using the host from a phone, with the addresses that have been opened for that.

import { ChevronRight, Globe, Smartphone, Wifi, type LucideIcon } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useChange, useFeed, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { Confirm } from "../../ui/Sheet";
import "./settings.css";

const PhoneSetUp = lazy(async () => ({ default: (await import("./PhoneSetUp")).PhoneSetUp }));

export function Phone() {
  const { value: state } = useFeed("phone.watch", {});
  const online = useOnline();
  const change = useChange();
  const [sheet, setSheet] = useState<"setUp" | "off">();
  const close = () => setSheet(undefined);
  return (
    <section aria-label={t("phone.heading")}>
      <h2 className="heading">{t("phone.heading")}</h2>
      <div className="card phone-card">
        <button className="line" disabled={!online || !state} onClick={() => setSheet("setUp")}>
          <Smartphone />
          <span className="grow">
            <strong>{t("phone.title")}</strong>
            <span className="soft">{t("phone.hint")}</span>
          </span>
          <ChevronRight />
        </button>
        {state?.tailscale && (
          <Address icon={Globe} url={state.tailscale} hint={t(state.public ? "phone.isPublic" : "phone.isPrivate")} />
        )}
        {state?.lan && <Address icon={Wifi} url={state.lan} hint={t("phone.isLan")} />}
        {(state?.tailscale ?? state?.lan) && (
          <div className="line">
            <button className="button small danger" disabled={!online} onClick={() => setSheet("off")}>
              {t("phone.off")}
            </button>
          </div>
        )}
      </div>
      <Suspense>{sheet === "setUp" && state && <PhoneSetUp state={state} onClose={close} />}</Suspense>
      {sheet === "off" && (
        <Confirm title={t("phone.offTitle")} verb={t("phone.off")} act={() => change("phone.off", {})} onClose={close}>
          {[state?.tailscale, state?.lan].includes(location.origin) && <strong>{t("phone.offSelf")} </strong>}
          {t("phone.offHint")}
        </Confirm>
      )}
    </section>
  );
}

function Address({ icon: Icon, url, hint }: { icon: LucideIcon; url: string; hint: string }) {
  return (
    <div className="line">
      <Icon />
      <span className="grow">
        <strong>{url}</strong>
        <span className="soft">{hint}</span>
      </span>
    </div>
  );
}
