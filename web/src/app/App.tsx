// The root component. It picks the screen for each start-up stage: loading, sign-in, pairing or a host.

import { lazy, Suspense, useEffect } from "react";
import { useStore } from "zustand";
import { t } from "../core/i18n";
import { explain } from "../core/i18n/explain";
import { isViewer } from "../core/protocol/viewer";
import type { Startup } from "../core/sync/startup";
import { OpenHostsContext } from "../features/host/allHosts";
import { HostContext, useConnection } from "../features/host/hooks";
import { StorageWarnings } from "../features/host/StorageWarnings";
import { pendingActions } from "../features/hub/pendingActions";
import { Admission } from "../features/pairing/Admission";
import { AdmissionLayout } from "../features/pairing/AdmissionLayout";
import { PairForm } from "../features/pairing/PairForm";
import { endTransfersWithTheirHosts } from "../features/transfers";
import { Boundary, ReloadButton } from "../ui/Boundary";
import { Toasts } from "../ui/Toasts";
import { useRoute } from "../ui/useRoute";
import { Shell } from "./Shell";
import { Viewer } from "./Viewer";

const HubScreen = lazy(() => import("../features/hub/HubScreen"));

export function App({ startup }: { startup: Startup }) {
  useEffect(() => endTransfersWithTheirHosts(startup.hosts), [startup]);
  return (
    <Boundary>
      <Suspense fallback={<AdmissionLayout title={t("app.loading")} />}>
        <OpenHostsContext value={startup.hosts}>
          <Stage startup={startup} />
        </OpenHostsContext>
      </Suspense>
      <Toasts />
    </Boundary>
  );
}

function Stage({ startup }: { startup: Startup }) {
  const stage = useStore(startup.stage);
  const { approve, passkey } = useStore(pendingActions);
  const { page } = useRoute();
  const hubScreen = startup.hub && <HubScreen hub={startup.hub} startup={startup} />;
  switch (stage.name) {
    case "starting":
      return <AdmissionLayout title={t("app.starting")} />;
    case "broken":
      return (
        <AdmissionLayout title={t("storage.title")} hint={explain(stage.error)}>
          <ReloadButton />
        </AdmissionLayout>
      );
    case "signed_out":
      return hubScreen;
    case "unpaired":
      return (
        hubScreen ?? (
          <AdmissionLayout title={t("pair.title")}>
            <StorageWarnings storage={stage.storage} />
            <PairForm key={String(stage.badLink)} startup={startup} badLink={stage.badLink} />
          </AdmissionLayout>
        )
      );
    case "host":
      // The tunnel stays open behind the hub's pages.
      if (hubScreen && (approve || passkey || page === "machines" || page === "account")) return hubScreen;
      return (
        <HostContext value={stage.host}>
          <Admission startup={startup} device={stage.device} fallback={stage.fallback}>
            <Admitted />
          </Admission>
        </HostContext>
      );
  }
}

function Admitted() {
  const { welcome } = useConnection();
  return isViewer(welcome) ? <Viewer key={welcome?.epoch} /> : <Shell />;
}
