// The Inbox page: everything that is waiting for the user, across all conversations and hosts.

import { ChevronRight } from "lucide-react";
import { useMemo } from "react";
import { useHostViews, useMachineName } from "../host/allHosts";
import { HostContext, useCan, useHost, useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { Requests } from "../devices/Requests";
import { useRequests } from "../devices/useRequests";
import { t } from "../../core/i18n";
import { merge } from "../list/merged";
import { Group } from "../list/Rows";
import { isWorking, needsUser, titleOf } from "../list/status";
import { Unreachable } from "../list/Unreachable";
import type { ConversationId } from "../../core/protocol/types";
import type { HostView } from "../../core/sync/openHosts";
import { Unsent } from "../queue/Unsent";
import { FirstPrompts } from "../start/FirstPrompts";
import { FirstRun, useFirstRun } from "../start/FirstRun";
import { Empty, Page } from "../../ui/Page";
import { useLingering } from "../../ui/useLingering";
import { AskCard } from "./AskCard";
import { AskPlace } from "./AskPlace";

/** The oldest first, so that a new ask moves no other. */
function asksOf(views: HostView[]) {
  const asks = views.flatMap(({ host, lists }) =>
    (lists.asks ?? []).map((ask) => ({ id: host.key + ask.id, ask, host })),
  );
  return asks.sort((a, b) => Date.parse(a.ask.opened) - Date.parse(b.ask.opened));
}

export function Inbox() {
  const views = useHostViews();
  const cards = useLingering(useMemo(() => asksOf(views), [views]));
  const requests = useRequests();
  // Asks are not cached, so those of an offline host have their conversations' rows instead of cards.
  const stalled = merge(
    views,
    (it, { phase, lists }) => needsUser(it) && (it.state !== "asking" || (phase === "offline" && !lists.asks)),
  );
  const unsent = views.flatMap(({ host, outgoing }) => {
    const ids = new Set(outgoing.filter(({ start }) => !start).map(({ conversation }) => conversation));
    return [...ids].map((id) => ({ host, id }));
  });
  const outgoing = views.flatMap((it) => it.outgoing);
  return (
    <Page title={t("inbox.title")}>
      {cards.map(({ item: { id, ask, host }, gone }) => (
        <HostContext key={id} value={host}>
          <AskPlace closed={gone}>
            <AskCard key={host.instance} ask={ask}>
              <ConversationLink id={ask.conversation} />
            </AskCard>
          </AskPlace>
        </HostContext>
      ))}
      {requests.map(({ host, requests }) => (
        <HostContext key={host.instance} value={host}>
          <Requests requests={requests} />
        </HostContext>
      ))}
      <Group title={t("inbox.stalled")} {...stalled} />
      <FirstPrompts />
      {unsent.map(({ host, id }) => (
        <HostContext key={`${host.instance} ${id}`} value={host}>
          <section>
            <header className="actions">
              <h2 className="heading">{t("inbox.unsent")}</h2>
              <ConversationLink id={id} />
            </header>
            <Unsent conversation={id} />
          </section>
        </HostContext>
      ))}
      {cards.length + requests.length + stalled.conversations.length + outgoing.length === 0 && <AllClear />}
      <Unreachable />
    </Page>
  );
}

function AllClear() {
  const views = useHostViews();
  const answered = views.filter(({ phase, lists }) => phase === "online" && lists.asks);
  const canStart = useCan("chat.new", "agent");
  const count = answered.flatMap(({ lists }) => lists.conversations?.filter(isWorking) ?? []).length;
  const firstRun = useFirstRun() && views.every(({ lists }) => !lists.conversations?.length);
  if (!answered.length) return <p className="empty soft">{t("inbox.unknown")}</p>;
  if (answered.some(({ lists }) => lists.partial)) return <p className="empty soft">{t("app.loading")}</p>;
  if (firstRun) return <FirstRun />;
  return (
    <Empty title={t("inbox.clear")} hint={count ? t("inbox.working", { count }) : t("inbox.resting")}>
      {canStart && (
        <a className="button" href={href({ page: "new" })}>
          {t("inbox.start")}
        </a>
      )}
    </Empty>
  );
}

function ConversationLink({ id }: { id: ConversationId }) {
  const { key: host } = useHost();
  const machine = useMachineName();
  const { conversations, workspaces } = useOverview();
  const summary = conversations?.find((it) => it.id === id);
  const workspace = workspaces?.find((it) => it.id === summary?.workspace);
  return (
    <a className="source" href={href({ page: "conversation", id, host })}>
      <span className="clip">
        {[machine, workspace?.name, summary ? titleOf(summary) : t("inbox.gone")].filter(Boolean).join(" · ")}
      </span>
      <ChevronRight />
    </a>
  );
}
