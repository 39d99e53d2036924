// The root: what to show before there is a host to talk to.

import { useStore } from "zustand";
import { t } from "../i18n";
import { explain } from "../i18n/explain";
import { Gate, PairForm, Refused } from "../pairing/Gate";
import type { Startup } from "../sync/startup";
import { Toasts } from "../ui/Toasts";
import { Troubles } from "./Banners";
import { Boundary, ReloadButton } from "./Boundary";
import { HostContext, useConnection } from "./host";
import { Shell } from "./Shell";

export function App({ startup }: { startup: Startup }) {
  return (
    <Boundary>
      <Stage startup={startup} />
      <Toasts />
    </Boundary>
  );
}

function Stage({ startup }: { startup: Startup }) {
  const stage = useStore(startup.stage);
  switch (stage.name) {
    case "starting":
      return <Gate title={t("app.starting")} />;
    case "broken":
      return (
        <Gate title={t("storage.title")} hint={explain(stage.error)}>
          <ReloadButton />
        </Gate>
      );
    case "unpaired":
      return (
        <Gate title={t("pair.title")}>
          <Troubles storage={stage.storage} />
          <PairForm key={String(stage.badLink)} startup={startup} badLink={stage.badLink} />
        </Gate>
      );
    case "host":
      return (
        <HostContext value={stage.host}>
          <Admission startup={startup} fallback={stage.fallback} />
        </HostContext>
      );
  }
}

function Admission({ startup, fallback }: { startup: Startup; fallback: boolean }) {
  const { phase, welcome, reason } = useConnection();
  if (phase === "refused") return <Refused startup={startup} code={reason?.code} fallback={fallback} />;
  if (!welcome)
    return <Gate title={t("pair.pairing")} hint={phase === "offline" ? t("pair.unreachable") : undefined} />;
  return <Shell key={welcome.epoch} />;
}
