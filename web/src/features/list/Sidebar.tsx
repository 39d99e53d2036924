// The sidebar: the list of conversations, with those that need the user first.

import { CalendarClock, History, Inbox, LayoutGrid, Plus, Search, Settings } from "lucide-react";
import { useStore } from "zustand";
import { useCan, useConnection, useHost, useOverview } from "../host/hooks";
import { href, type Route } from "../../core/navigation/route";
import { useRequests } from "../devices/useRequests";
import { onHub } from "../hub/served";
import { t } from "../../core/i18n";
import type { ConversationId } from "../../core/protocol/types";
import { Results } from "../search/Results";
import { FirstRun, useFirstRun } from "../start/FirstRun";
import { Beacon } from "../../ui/Beacon";
import { IconLink } from "../../ui/IconButton";
import { Denied, Empty } from "../../ui/Page";
import { useTabText } from "../../ui/useTabText";
import { useWider } from "../../ui/useWider";
import { Group, Rows } from "./Rows";
import { groupOf, type GroupName } from "./status";
import { Workspaces } from "./Workspaces";
import "./list.css";

export function Sidebar({ route }: { route: Route }) {
  const { phase, welcome } = useConnection();
  const [search, setSearch] = useTabText("search");
  const canRead = useCan("chat.list", "read");
  const canStart = useCan("chat.new", "agent");
  const hasSchedules = useCan("schedule.watch", "read");
  const canReplay = useCan("log.streams", "admin");
  const held = useStore(useHost().outbox.messages).filter((message) => message.held).length;
  const waiting = (useOverview().asks?.length ?? 0) + held + useRequests().length;
  const open = route.page === "conversation" ? route.id : undefined;
  const query = search.trim();

  return (
    <nav className="sidebar" aria-label={t("list.title")}>
      <header>
        <Beacon size={34} />
        <span className="wordmark">{t("app.name")}</span>
        <span className="presence soft clip" data-phase={phase} title={t(`phase.${phase}`)}>
          {phase === "online" ? welcome?.host : t(`phase.${phase}`)}
        </span>
        {hasSchedules && (
          <IconLink icon={CalendarClock} label={t("schedules.title")} href={href({ page: "schedules" })} />
        )}
        {canReplay && <IconLink icon={History} label={t("timeline.title")} href={href({ page: "timeline" })} />}
        {onHub && <IconLink icon={LayoutGrid} label={t("machines.title")} href={href({ page: "machines" })} />}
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
      {!query && <Workspaces open={route.page === "workspace" ? route.id : undefined} />}
      <div className="groups">
        {!canRead ? <Denied scope="read" /> : query ? <Results query={query} open={open} /> : <Groups open={open} />}
      </div>
      <footer>
        <a className="button" href={href({ page: "inbox" })}>
          <Inbox />
          <span className="clip">{t("inbox.title")}</span>
          {waiting > 0 && <span className="count">{waiting}</span>}
        </a>
        {canStart && (
          <a className="button primary" href={href({ page: "new" })} aria-label={t("start.title")}>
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

function Groups({ open }: { open?: ConversationId }) {
  const { conversations } = useOverview();
  // A wide screen shows the first-run guide in the Inbox, beside the sidebar.
  const firstRun = useFirstRun();
  const wide = useWider(860);
  if (firstRun && !wide) return <FirstRun />;
  if (!conversations) return <p className="soft aside">{t("list.uncached")}</p>;
  if (!conversations.length) return <Empty title={t("list.empty")} hint={t("list.emptyHint")} />;
  const inGroup = (wanted: GroupName) => conversations.filter((summary) => groupOf(summary) === wanted);
  return (
    <>
      {(["needs", "working", "recent"] as const).map((group) => (
        <Group key={group} title={t(`list.${group}`)} conversations={inGroup(group)} open={open} />
      ))}
      {inGroup("archived").length > 0 && (
        <details className="group">
          <summary className="heading">{t("list.archived")}</summary>
          <Rows conversations={inGroup("archived")} open={open} />
        </details>
      )}
    </>
  );
}
