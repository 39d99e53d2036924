// The main layout: the conversation list beside the open page on a wide screen, or one of them on a phone.

import { lazy, Suspense, useEffect, useRef } from "react";
import { useStore } from "zustand";
import { t } from "../core/i18n";
import { pageOf, type Route } from "../core/navigation/route";
import { Inbox } from "../features/asks/Inbox";
import { useMovedNotice } from "../features/composer/useMovedNotice";
import { Conversation } from "../features/conversation/Conversation";
import { can, EachHost, useOpenHosts } from "../features/host/allHosts";
import { useCan, useConnection, useHost, useOverview } from "../features/host/hooks";
import { StorageWarnings } from "../features/host/StorageWarnings";
import { Sidebar } from "../features/list/Sidebar";
import { needsUser } from "../features/list/status";
import { useMarkdownReady } from "../features/markdown/LazyMarkdown";
import { useRenewal } from "../features/notifications/useRenewal";
import { Shortcuts } from "../features/palette/Shortcuts";
import { Start } from "../features/start/Start";
import { Starting, useFirstPrompt } from "../features/start/Starting";
import { Beside } from "../features/tools/Beside";
import { WorkspacePage } from "../features/tools/WorkspacePage";
import { TransferList } from "../features/transfers/TransferList";
import { Boundary } from "../ui/Boundary";
import { Denied, Loading, Page, type Permission } from "../ui/Page";
import { useRoute } from "../ui/useRoute";
import { ConnectionBanner, PauseBanner } from "./Banners";
import { TimelinePage } from "./Viewer";
import "./shell.css";

const HostPage = lazy(async () => ({ default: (await import("../features/settings/HostPage")).HostPage }));
const Devices = lazy(async () => ({ default: (await import("../features/devices/Devices")).Devices }));
const Schedules = lazy(() => import("../features/schedules/Schedules"));
const NewSchedule = lazy(() => import("../features/schedules/NewSchedule"));
const InspectorPage = lazy(() => import("../debug/inspector/InspectorPage"));

export function Shell() {
  const route = useRoute();
  const { key, instance, storage } = useHost();
  const { welcome } = useConnection();
  // Only the count is selected, so that other changes to the lists do not render the open page again.
  const waiting = useStore(
    useOpenHosts().views,
    (views) => views.flatMap(({ lists }) => lists.conversations?.filter(needsUser) ?? []).length,
  );
  // The address changes just before the host does.
  const switching = route.host !== undefined && route.host !== key;
  useEffect(() => {
    document.title = waiting ? t("app.title", { waiting }) : t("app.name");
    return () => void (document.title = t("app.name"));
  }, [waiting]);

  // Move the focus to the new page. The link that led here may now be hidden, which strands a screen reader.
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (route.page !== "home" && !main.current?.contains(document.activeElement)) main.current?.focus();
  }, [route]);

  return (
    <div className="shell" data-page={route.page}>
      <ConnectionBanner />
      <EachHost>
        <PauseBanner route={route} />
        <Upkeep />
      </EachHost>
      <StorageWarnings storage={storage} />
      <div className="panes">
        <Sidebar route={route} />
        <main ref={main} tabIndex={-1}>
          <Boundary key={`${instance} ${welcome?.epoch} ${pageOf(route)}`}>
            <Suspense fallback={<Loading />}>{switching ? <Loading /> : <Routed route={route} />}</Suspense>
          </Boundary>
        </main>
      </div>
      <TransferList />
      <Shortcuts route={route} />
    </div>
  );
}

/** What each host needs while the app is open, whichever page is shown. */
function Upkeep() {
  useRenewal();
  useMovedNotice();
  // Fetch it once the list shows, so that opening a conversation need not wait.
  useMarkdownReady(Boolean(useOverview().conversations?.length));
  return null;
}

function Routed({ route }: { route: Route }) {
  const canRead = useCan("chat.list", "read");
  const canReadAny = useStore(useOpenHosts().views, (views) => views.some((it) => can(it, "chat.list", "read")));
  const firstPrompt = useFirstPrompt(route.page === "conversation" ? route.id : undefined);
  const canStart = useCan("chat.new", "agent");
  const canManageDevices = useCan("device.watch", "admin");
  const canReplay = useCan("log.streams", "admin");
  const canInspect = useCan("actor.watch", "admin");
  const denied = (title: string, scope: Permission) => (
    <Page title={title}>
      <Denied scope={scope} />
    </Page>
  );
  switch (route.page) {
    case "home":
    case "inbox":
    case "machines":
    case "account":
      return canRead || canReadAny ? <Inbox /> : denied(t("inbox.title"), "read");
    case "conversation":
      if (firstPrompt) return <Starting message={firstPrompt} />;
      if (!canRead) return denied(t("list.title"), "read");
      return (
        <Beside route={route}>{(opener) => <Conversation id={route.id} order={route.order} opener={opener} />}</Beside>
      );
    case "workspace":
      return <WorkspacePage id={route.id} tool={route.tool} />;
    case "new":
      return canStart ? <Start folder={route.folder} /> : denied(t("start.title"), "agent");
    case "schedules":
      return canRead ? <Schedules /> : denied(t("schedules.title"), "read");
    case "new-schedule":
      return canStart ? <NewSchedule /> : denied(t("schedules.add"), "agent");
    case "devices":
      return canManageDevices ? <Devices /> : denied(t("devices.title"), "admin");
    case "timeline":
      return canReplay ? <TimelinePage route={route} /> : denied(t("timeline.title"), "admin");
    case "inspector":
      return canInspect ? <InspectorPage actor={route.actor} /> : denied(t("inspector.title"), "admin");
    case "host":
      return <HostPage />;
  }
}
