// Search results: title matches from the local list, and transcript matches from the host.

import { useMemo, useState } from "react";
import { useHost, useOnline, useOverview, workspaceName } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { ago, number } from "../../core/i18n/format";
import { Group } from "../list/Rows";
import { titleOf } from "../list/status";
import type { ConversationId, WorkspaceId } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { useNow } from "../../ui/useNow";
import { useTabText } from "../../ui/useTabText";
import { useHits, useIndexing } from "./useHits";
import { hasWords, splitAtWords, wordsOf } from "./words";
import "./search.css";

export function Results({ query, open }: { query: string; open?: ConversationId }) {
  const { partial, conversations, workspaces } = useOverview();
  const [chosen, choose] = useTabText("searchWorkspace");
  const workspace = workspaces && workspaces.length > 1 ? workspaces.find(({ id }) => id === chosen)?.id : undefined;
  const indexing = useIndexing();
  const titled = useMemo(() => {
    const words = wordsOf(query);
    // A set's iterator also visits what is added meanwhile, which covers worktrees of worktrees.
    const searched = new Set([workspace]);
    for (const parent of searched)
      for (const { id, worktree } of workspaces ?? []) if (worktree && worktree.parent === parent) searched.add(id);
    return (conversations ?? []).filter(
      (it) => (!workspace || searched.has(it.workspace)) && hasWords(it.title, words),
    );
  }, [conversations, query, workspace, workspaces]);
  return (
    <>
      {workspaces && workspaces.length > 1 && (
        <select
          className="input search-workspace"
          aria-label={t("search.workspace")}
          value={workspace ?? ""}
          onChange={({ target }) => choose(target.value)}
        >
          <option value="">{t("search.everywhere")}</option>
          {workspaces.map((it) => (
            <option key={it.id} value={it.id}>
              {workspaceName(it)}
            </option>
          ))}
        </select>
      )}
      <Group title={t("search.titles")} conversations={titled} open={open} />
      {partial && <p className="soft aside">{t("app.loading")}</p>}
      <Hits key={`${workspace ?? ""} ${query}`} query={query} workspace={workspace} indexing={indexing} />
    </>
  );
}

function Hits({ query, workspace, indexing }: { query: string; workspace?: WorkspaceId; indexing?: number }) {
  const { key: host } = useHost();
  const online = useOnline();
  const now = useNow();
  const { conversations } = useOverview();
  const { hits, total, busy, error, loadMore } = useHits(query, workspace, indexing);
  const titles = useMemo(() => new Map(conversations?.map((it) => [it.id, titleOf(it)])), [conversations]);
  // A conversation that has left the list was deleted. One that was never in it may be older than the list reaches.
  const [everListed, setEverListed] = useState(() => new Set(titles.keys()));
  if (hits.some(({ conversation }) => titles.has(conversation) && !everListed.has(conversation)))
    setEverListed(new Set([...everListed, ...titles.keys()]));
  const shown = hits.filter(({ conversation }) => titles.has(conversation) || !everListed.has(conversation));
  const count = total - (hits.length - shown.length);
  const words = wordsOf(query);

  function status() {
    if (!online) return t("search.offline");
    if (indexing !== undefined) return t("search.indexing", { percent: number(indexing / 100, { style: "percent" }) });
    if (count > 0) return t("search.count", { count, number: number(count) });
    if (busy) return t("search.searching");
    return !error && t("search.nothing");
  }

  return (
    <section className="group" aria-label={t("search.transcripts")}>
      <h2 className="heading">{t("search.transcripts")}</h2>
      <p className="soft aside" role="status">
        {status()}
      </p>
      <ul className="rows">
        {shown.map(({ conversation: id, order, excerpt, time, cursor }) => (
          <li key={cursor}>
            <a className="row hit" href={href({ page: "conversation", id, order, query, host })}>
              <strong className="clip">{titles.get(id)}</strong>
              <time dateTime={time}>{ago(time, now)}</time>
              <span className="soft">
                {splitAtWords(excerpt, words).map(({ text, marked }, index) =>
                  marked ? <mark key={index}>{text}</mark> : text,
                )}
              </span>
            </a>
          </li>
        ))}
      </ul>
      {loadMore && indexing === undefined && (
        <button className="button quiet small" disabled={busy || !online} onClick={loadMore}>
          {t("list.more")}
        </button>
      )}
      <Problem error={online && error} />
    </section>
  );
}
