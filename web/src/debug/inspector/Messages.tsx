// Lists an actor's messages: those queued, the one being handled, and the results of recent ones.

import { EVERYTHING, href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { duration, preciseTime } from "../../core/i18n/format";
import type { ActorInfo, Handling, MailboxMessage } from "../../core/protocol/types";
import { useDeviceName } from "../workbench/names";

const MAX_QUEUED = 50;
const TONES = { done: "", repeated: "", rejected: "wary", dead: "bad" };

export function Mailbox({ actor: { in_hand, queued, depth } }: { actor: ActorInfo }) {
  const shown = queued.slice(0, MAX_QUEUED);
  return (
    <section className="mailbox" aria-label={t("inspector.mailbox")}>
      <h3 className="heading">{t("inspector.mailbox")}</h3>
      <div className="card" tabIndex={0}>
        {!in_hand && !depth && <p className="actor-message soft">{t("inspector.empty")}</p>}
        <ol className="actor-messages">
          {in_hand && <MailboxItem letter={in_hand} inHand />}
          {shown.map((letter, index) => (
            <MailboxItem key={index} letter={letter} />
          ))}
        </ol>
        {depth > shown.length && (
          <p className="actor-message soft">{t("inspector.more", { count: depth - shown.length })}</p>
        )}
      </div>
    </section>
  );
}

function MailboxItem({
  letter: { type, sender, age_ms, summary },
  inHand,
}: {
  letter: MailboxMessage;
  inHand?: boolean;
}) {
  const nameOf = useDeviceName();
  return (
    <li className="actor-message">
      <p>
        <strong className="clip">{type}</strong>
        {inHand && <span className="tag good">{t("inspector.inHand")}</span>}
        <span className="soft">{duration(age_ms * 1000)}</span>
      </p>
      <p className="soft">{[nameOf(sender), summary].filter(Boolean).join(" · ")}</p>
    </li>
  );
}

export function Recent({ actor: { actor, recent, handled } }: { actor: ActorInfo }) {
  return (
    <section className="recent" aria-label={t("inspector.recent")}>
      <h3 className="heading">{t("inspector.recent")}</h3>
      <div className="card">
        {!recent.length && <p className="actor-message soft">{t("inspector.noRecent")}</p>}
        <ol className="actor-messages">
          {[...recent].reverse().map((handling, index) => (
            <Handled key={handled - index} stream={actor} handling={handling} />
          ))}
        </ol>
      </div>
    </section>
  );
}

function Handled({ stream, handling }: { stream: string; handling: Handling }) {
  const { type, sender, command, ended, waited_us, ran_us, result, detail, revision, events } = handling;
  const nameOf = useDeviceName();
  const times = `${t("inspector.waited")} ${duration(waited_us)} · ${t("inspector.ran")} ${duration(ran_us)}`;
  const first = revision - events.length + 1;
  return (
    <li className="actor-message">
      <p>
        <strong className="clip">{type}</strong>
        {result !== "done" && <span className={`tag ${TONES[result]}`}>{t(`handling.${result}`)}</span>}
        <time className="soft">{preciseTime(ended)}</time>
      </p>
      <p className="soft">
        {nameOf(sender)} · {times}
      </p>
      {detail && <p className="soft">{detail}</p>}
      {events.length > 0 && (
        <div className="written">
          {events.map((event, index) => (
            <a key={index} href={href({ page: "timeline", stream, at: first + index })}>
              {first + index} {event}
            </a>
          ))}
          {command && sender && (
            <a href={href({ page: "timeline", stream: EVERYTHING, filters: `cause=${command}` })}>{t("chain.title")}</a>
          )}
        </div>
      )}
    </li>
  );
}
