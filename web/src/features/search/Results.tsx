// Search results: title matches from the local list, and transcript matches streamed from the host.

import { useEffect, useState } from "react";
import { useConnection, useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { Group } from "../list/Rows";
import { titleOf } from "../list/status";
import type { ConversationId, Hit } from "../../core/protocol/types";
import { stream } from "../../core/tunnel/calls";
import { Problem } from "../../ui/Page";

/** Debounce between typing and starting a search. */
const SEARCH_DEBOUNCE = 250;

export function Results({ query, open }: { query: string; open?: ConversationId }) {
  const { partial, conversations = [] } = useOverview();
  const titled = conversations.filter(({ title }) => title.toLowerCase().includes(query.toLowerCase()));
  return (
    <>
      <Group title={t("search.titles")} conversations={titled} open={open} />
      {partial && <p className="soft aside">{t("app.loading")}</p>}
      <Hits key={query} query={query} />
    </>
  );
}

function Hits({ query }: { query: string }) {
  const { link } = useConnection();
  const { conversations = [] } = useOverview();
  const [{ hits, done, error }, setFound] = useState<{ hits: Hit[]; done?: boolean; error?: unknown }>({ hits: [] });

  useEffect(() => {
    if (!link) return;
    const controller = new AbortController();
    let hits: Hit[] = [];
    const add = (hit: Hit) => {
      hits = [...hits, hit];
      setFound({ hits });
    };
    const timer = setTimeout(() => {
      stream(link, { method: "transcript.search", params: { query } }, add, controller.signal).then(
        () => setFound({ hits, done: true }),
        (error: unknown) => controller.signal.aborted || setFound({ hits, done: true, error }),
      );
    }, SEARCH_DEBOUNCE);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [link, query]);

  const title = (id: ConversationId) => conversations.filter((it) => it.id === id).map(titleOf);
  return (
    <section className="group" aria-label={t("search.transcripts")}>
      <h2 className="heading">{t("search.transcripts")}</h2>
      <ul className="rows">
        {hits.map(({ conversation: id, order, excerpt }) => (
          <li key={`${id}/${order}`}>
            <a className="row hit" href={href({ page: "conversation", id, order })}>
              <strong className="clip">{title(id)}</strong>
              <Excerpt text={excerpt} query={query} />
            </a>
          </li>
        ))}
      </ul>
      <p className="soft aside" role="status">
        {!link ? t("search.offline") : !done ? t("search.searching") : !hits.length && !error && t("search.nothing")}
      </p>
      <Problem error={link && error} />
    </section>
  );
}

function Excerpt({ text, query }: { text: string; query: string }) {
  const at = text.toLowerCase().indexOf(query.toLowerCase());
  if (at < 0) return <span className="soft">{text}</span>;
  return (
    <span className="soft">
      {text.slice(0, at)}
      <mark>{text.slice(at, at + query.length)}</mark>
      {text.slice(at + query.length)}
    </span>
  );
}
