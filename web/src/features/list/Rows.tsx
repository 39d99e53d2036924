// Conversations as rows of a list.

import { useState } from "react";
import { HostContext, useHost, useNames, useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { ago } from "../../core/i18n/format";
import type { ConversationId, Summary } from "../../core/protocol/types";
import { useNow } from "../../ui/useNow";
import { Mark } from "./Mark";
import type { Merged } from "./merged";
import { previewOf } from "./preview";
import { signalOf, titleOf } from "./status";

/** Rows shown at first, and added by each "Show more". */
const BATCH = 50;

type Props = Merged & { open?: ConversationId };

export function Rows({ conversations, viewOf, open }: Props) {
  const openHost = useHost();
  const [shown, setShown] = useState(BATCH);
  const now = useNow();
  return (
    <>
      <ul className="rows">
        {conversations.slice(0, shown).map((summary) => {
          const { host = openHost, name } = viewOf?.(summary) ?? {};
          return (
            <HostContext key={`${host.instance} ${summary.id}`} value={host}>
              <Row summary={summary} current={summary.id === open} now={now} machine={name} />
            </HostContext>
          );
        })}
      </ul>
      {conversations.length > shown && (
        <button className="button quiet small" onClick={() => setShown(shown + BATCH)}>
          {t("list.more")}
        </button>
      )}
    </>
  );
}

export function Group({ title, ...rows }: Props & { title: string }) {
  if (!rows.conversations.length) return null;
  return (
    <section className="group" aria-label={title}>
      <h2 className="heading">{title}</h2>
      <Rows {...rows} />
    </section>
  );
}

function Row({
  summary,
  current,
  now,
  machine,
}: {
  summary: Summary;
  current: boolean;
  now: number;
  machine?: string;
}) {
  const { key: host } = useHost();
  const { agent, workspace } = useNames(summary);
  const signal = signalOf(summary);
  const ask = useOverview().asks?.find(({ conversation }) => conversation === summary.id);
  const preview = ask?.title ?? previewOf(summary);
  const queued = summary.queued > 0 && t("list.queued", { count: summary.queued });
  const facts = [machine, queued, summary.parent && t("delegation.child"), workspace, agent];
  return (
    <li>
      <a
        className="row"
        href={href({ page: "conversation", id: summary.id, host })}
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
        {preview && (
          <span className="row-preview" data-kind={ask ? "ask" : summary.preview?.kind}>
            {preview}
          </span>
        )}
      </a>
    </li>
  );
}
