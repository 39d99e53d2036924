// The Inbox page: everything that is waiting for the user, across all conversations.

import { ChevronRight } from "lucide-react";
import { useStore } from "zustand";
import { useCan, useHost, useOnline, useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { Requests } from "../devices/Requests";
import { useRequests } from "../devices/useRequests";
import { t } from "../../core/i18n";
import { Group } from "../list/Rows";
import { isWorking, groupOf, titleOf } from "../list/status";
import type { ConversationId } from "../../core/protocol/types";
import { Unsent } from "../queue/Unsent";
import { FirstRun, useFirstRun } from "../start/FirstRun";
import { Empty, Page } from "../../ui/Page";
import { useLingering } from "../../ui/useLingering";
import { AskCard } from "./AskCard";
import { AskPlace } from "./AskPlace";

export function Inbox() {
  const { asks, conversations = [] } = useOverview();
  const cards = useLingering(asks);
  const unsent = new Set(useStore(useHost().outbox.messages).map(({ conversation }) => conversation));
  const requests = useRequests();
  const stalled = conversations.filter((it) => groupOf(it) === "needs" && it.state !== "asking");
  return (
    <Page title={t("inbox.title")}>
      {cards.map(({ item, gone }) => (
        <AskPlace key={item.id} closed={gone}>
          <AskCard ask={item}>
            <ConversationLink id={item.conversation} />
          </AskCard>
        </AskPlace>
      ))}
      <Requests requests={requests} />
      <Group title={t("inbox.stalled")} conversations={stalled} />
      {[...unsent].map((id) => (
        <section key={id}>
          <header className="actions">
            <h2 className="heading">{t("inbox.unsent")}</h2>
            <ConversationLink id={id} />
          </header>
          <Unsent conversation={id} />
        </section>
      ))}
      {cards.length + requests.length + stalled.length + unsent.size === 0 && <AllClear />}
    </Page>
  );
}

function AllClear() {
  const { asks, partial, conversations = [] } = useOverview();
  const online = useOnline();
  const canStart = useCan("chat.new", "agent");
  const count = conversations.filter(isWorking).length;
  const firstRun = useFirstRun();
  if (!online || !asks) return <p className="empty soft">{t("inbox.unknown")}</p>;
  if (partial) return <p className="empty soft">{t("app.loading")}</p>;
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
  const { conversations, workspaces } = useOverview();
  const summary = conversations?.find((it) => it.id === id);
  const workspace = workspaces?.find((it) => it.id === summary?.workspace);
  return (
    <a className="source" href={href({ page: "conversation", id })}>
      <span className="clip">
        {[workspace?.name, summary ? titleOf(summary) : t("inbox.gone")].filter(Boolean).join(" · ")}
      </span>
      <ChevronRight />
    </a>
  );
}
