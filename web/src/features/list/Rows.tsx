// Conversations as rows of a list.

import { useState } from "react";
import { useNames, useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { ago } from "../../core/i18n/format";
import type { ConversationId, Summary } from "../../core/protocol/types";
import { useNow } from "../../ui/useNow";
import { Mark } from "./Mark";
import { signalOf, titleOf } from "./status";

/** Rows shown at first, and added by each "Show more". */
const BATCH = 50;

export function Rows({ conversations, open }: { conversations: Summary[]; open?: ConversationId }) {
  const [shown, setShown] = useState(BATCH);
  const now = useNow();
  return (
    <>
      <ul className="rows">
        {conversations.slice(0, shown).map((summary) => (
          <Row key={summary.id} summary={summary} current={summary.id === open} now={now} />
        ))}
      </ul>
      {conversations.length > shown && (
        <button className="button quiet small" onClick={() => setShown(shown + BATCH)}>
          {t("list.more")}
        </button>
      )}
    </>
  );
}

export function Group({ title, ...rows }: { title: string; conversations: Summary[]; open?: ConversationId }) {
  if (!rows.conversations.length) return null;
  return (
    <section className="group" aria-label={title}>
      <h2 className="heading">{title}</h2>
      <Rows {...rows} />
    </section>
  );
}

function Row({ summary, current, now }: { summary: Summary; current: boolean; now: number }) {
  const { agent, workspace } = useNames(summary);
  const signal = signalOf(summary);
  const ask = useOverview().asks?.find(({ conversation }) => conversation === summary.id);
  const queued = summary.queued > 0 && t("list.queued", { count: summary.queued });
  const facts = [queued, summary.parent && t("delegation.child"), workspace, agent];
  return (
    <li>
      <a
        className="row"
        href={href({ page: "conversation", id: summary.id })}
        aria-current={current && "page"}
        data-unread={summary.unread}
      >
        <Mark signal={signal} />
        <strong className="clip">{titleOf(summary)}</strong>
        <time dateTime={summary.active}>{ago(summary.active, now)}</time>
        <span className="soft clip">
          {signal !== "idle" && <b data-signal={signal}>{t(ask ? `ask.${ask.kind}` : `state.${signal}`)} · </b>}
          {facts.filter(Boolean).join(" · ")}
        </span>
        {ask && <span className="row-ask clip">{ask.title}</span>}
      </a>
    </li>
  );
}
