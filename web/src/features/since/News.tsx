// One conversation's part of the "Since you left" card: what waits, which turns ended, and which files changed.

import { Check, CircleSlash, Ellipsis, X } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import type { ConversationDigest, EndedTurn, Outcome, Summary } from "../../core/protocol/types";
import { useHost, useOverview } from "../host/hooks";
import { Mark } from "../list/Mark";
import { previewOf } from "../list/preview";
import { titleOf } from "../list/status";
import { figuresOf } from "../transcript/figures";
import { ChangedFiles } from "./ChangedFiles";

/** Earlier turns are only counted, unless they failed. */
const LATEST_TURNS = 2;
const FAILURES: Outcome[] = ["failed", "rate_limited", "interrupted"];

interface Props {
  summary: Summary;
  digest?: ConversationDigest;
  machine?: string;
}

export function News({ summary, digest, machine }: Props) {
  const host = useHost().key;
  const linkTo = (order?: number) => href({ page: "conversation", host, id: summary.id, order });
  const asks = useOverview().asks?.filter(({ conversation }) => conversation === summary.id) ?? [];
  const { turns = [], count = 0, first_turn } = digest ?? {};
  const listed = turns.filter(
    ({ outcome }, index) => index >= turns.length - LATEST_TURNS || FAILURES.includes(outcome),
  );
  const reason = summary.preview?.kind === "failure" ? previewOf(summary) : undefined;
  return (
    <article className="news" aria-label={titleOf(summary)}>
      <a className="news-title" href={linkTo()}>
        <strong className="clip">{titleOf(summary)}</strong>
        {machine && <span className="soft clip">{machine}</span>}
      </a>
      {count > listed.length && (
        <Line to={linkTo(first_turn ?? undefined)} icon={<Ellipsis />}>
          {t("since.earlier", { count: count - listed.length })}
        </Line>
      )}
      {listed.map((turn) => (
        <Turn
          key={turn.turn}
          turn={turn}
          to={linkTo(FAILURES.includes(turn.outcome) ? turn.after : turn.turn)}
          title={summary.title}
        />
      ))}
      {reason && (
        <a className="news-line news-reason" href={linkTo()}>
          {turns.length ? <i /> : <X data-signal="failed" />}
          <span className="clip">{reason}</span>
        </a>
      )}
      {asks.map((ask) => (
        <Line key={ask.id} to={linkTo()} icon={<Mark signal="asking" />}>
          <b data-signal="asking">{t(`ask.${ask.kind}`)}</b> {ask.title}
        </Line>
      ))}
      {summary.blocked > 0 && (
        <Line to={linkTo()} icon={<Mark signal="blocked" />}>
          <b data-signal="blocked">{t("since.blocked", { count: summary.blocked })}</b>
        </Line>
      )}
      {digest && <ChangedFiles summary={summary} digest={digest} />}
    </article>
  );
}

/** A prompt is not repeated if the conversation's title was made from it. */
function Turn({ turn, to, title }: { turn: EndedTurn; to: string; title: string }) {
  const { outcome, prompt } = turn;
  const signal = FAILURES.includes(outcome) ? "failed" : outcome === "completed" ? "unread" : "stopped";
  const Icon = { failed: X, unread: Check, stopped: CircleSlash }[signal];
  return (
    <Line to={to} icon={<Icon data-signal={signal} />} aside={figuresOf(turn)}>
      <b data-signal={signal}>{t(`since.outcome.${outcome}`)}</b> {prompt !== title && prompt}
    </Line>
  );
}

function Line({ to, icon, aside, children }: { to: string; icon: ReactNode; aside?: string; children: ReactNode }) {
  return (
    <a className="news-line" href={to}>
      {icon}
      <span className="clip">{children}</span>
      {aside && <span className="soft">{aside}</span>}
    </a>
  );
}
