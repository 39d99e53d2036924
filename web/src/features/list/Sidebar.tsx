// The sidebar: every host's conversations, with those that need the user first.

import { CalendarClock, Inbox, LayoutGrid, Plus, Search, Settings } from "lucide-react";
import { can, EachHost, useHostViews, useMachineName } from "../host/allHosts";
import { useCan, useConnection, useHost } from "../host/hooks";
import { href, type Route } from "../../core/navigation/route";
import { useRequests } from "../devices/useRequests";
import { onHub } from "../hub/served";
import { t } from "../../core/i18n";
import type { ConversationId } from "../../core/protocol/types";
import { Results } from "../search/Results";
import { SinceYouLeft } from "../since/SinceYouLeft";
import { FirstRun, useFirstRun } from "../start/FirstRun";
import { FirstPrompts } from "../start/FirstPrompts";
import { Beacon } from "../../ui/Beacon";
import { IconLink } from "../../ui/IconButton";
import { Denied, Empty } from "../../ui/Page";
import { useTabText } from "../../ui/useTabText";
import { useWider } from "../../ui/useWider";
import { merge } from "./merged";
import { MoreMenu } from "./MoreMenu";
import { Group, Rows } from "./Rows";
import { groupOf, type GroupName } from "./status";
import { Unreachable } from "./Unreachable";
import { Workspaces } from "./Workspaces";
import "./list.css";

export function Sidebar({ route }: { route: Route }) {
  const { phase, welcome } = useConnection();
  const [search, setSearch] = useTabText("search");
  const host = useHost();
  const views = useHostViews();
  const machine = useMachineName();
  const canRead = useCan("chat.list", "read") || views.some((it) => can(it, "chat.list", "read"));
  const startOn = useCan("chat.new", "agent") ? host : views.find((it) => can(it, "chat.new", "agent"))?.host;
  const hasSchedules = useCan("schedule.watch", "read");
  const asks = views.flatMap(({ lists }) => lists.asks ?? []);
  const held = views.flatMap(({ outgoing }) => outgoing.filter((message) => message.held));
  const waiting = asks.length + held.length + useRequests().flatMap(({ requests }) => requests).length;
  const open = route.page === "conversation" ? route.id : undefined;
  const query = search.trim();

  return (
    <nav className="sidebar" aria-label={t("list.title")}>
      <header>
        <Beacon size={34} />
        <div className="brand grow">
          <span className="wordmark">{t("app.name")}</span>
          <span className="presence soft clip" data-phase={phase} title={t(`phase.${phase}`)}>
            {phase === "online" ? (machine ?? welcome?.host) : t(`phase.${phase}`)}
          </span>
        </div>
        {hasSchedules && (
          <IconLink icon={CalendarClock} label={t("schedules.title")} href={href({ page: "schedules" })} />
        )}
        {onHub && <IconLink icon={LayoutGrid} label={t("machines.title")} href={href({ page: "machines" })} />}
        <MoreMenu />
      </header>
      {canRead && (
        <label className="search">
          <Search />
          <input
            type="search"
            aria-label={t("search.label")}
            placeholder={t("search.label")}
            maxLength={200}
            value={search}
            onChange={(event) => setSearch(event.target.value)}
          />
        </label>
      )}
      {!query && <Workspaces route={route} />}
      <div className="groups">
        {!query && <SinceYouLeft />}
        {!canRead ? (
          <Denied scope="read" />
        ) : query ? (
          <EachHost>
            <HostResults query={query} open={open} />
          </EachHost>
        ) : (
          <Groups open={open} />
        )}
      </div>
      <footer>
        <a className="button" href={href({ page: "inbox" })}>
          <Inbox />
          <span className="clip">{t("inbox.title")}</span>
          {waiting > 0 && <span className="count">{waiting}</span>}
        </a>
        {startOn && (
          <a className="button primary" href={href({ page: "new", host: startOn.key })} aria-label={t("start.title")}>
            <Plus />
            {t("start.short")}
          </a>
        )}
        <a className="button" href={href({ page: "host" })} aria-label={t("host.title")} title={t("host.title")}>
          <Settings />
        </a>
      </footer>
    </nav>
  );
}

/** Each host searches its own transcripts, so the results are listed host by host. */
function HostResults(props: { query: string; open?: ConversationId }) {
  const machine = useMachineName();
  if (!useCan("chat.list", "read")) return null;
  return (
    <>
      {machine && <h2 className="machine-heading">{machine}</h2>}
      <Results {...props} />
    </>
  );
}

function Groups({ open }: { open?: ConversationId }) {
  const views = useHostViews();
  const { conversations, viewOf } = merge(views);
  // A wide screen shows the first-run guide in the Inbox, beside the sidebar.
  const firstRun = useFirstRun() && !conversations.length;
  const wide = useWider(860);
  if (firstRun && !wide) return <FirstRun />;
  if (!conversations.length && !views.some(({ outgoing }) => outgoing.some((it) => it.start))) {
    if (!views.some(({ lists }) => lists.conversations)) return <p className="soft aside">{t("list.uncached")}</p>;
    return (
      <>
        <Unreachable />
        <Empty title={t("list.empty")} hint={t("list.emptyHint")} />
      </>
    );
  }
  const inGroup = (wanted: GroupName) => conversations.filter((summary) => groupOf(summary) === wanted);
  return (
    <>
      <Unreachable />
      <FirstPrompts open={open} />
      {(["needs", "working", "recent"] as const).map((group) => (
        <Group key={group} title={t(`list.${group}`)} conversations={inGroup(group)} viewOf={viewOf} open={open} />
      ))}
      {inGroup("archived").length > 0 && (
        <details className="group">
          <summary className="heading">{t("list.archived")}</summary>
          <Rows conversations={inGroup("archived")} viewOf={viewOf} open={open} />
        </details>
      )}
    </>
  );
}
