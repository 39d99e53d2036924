// Follows the host's search: the progress of its index, and the pages of hits for one query.

import { useEffect, useEffectEvent, useState } from "react";
import { useConnection } from "../host/hooks";
import type { Hit, WorkspaceId } from "../../core/protocol/types";
import { stream } from "../../core/tunnel/calls";

const PAGE_HITS = 30;
/** Debounce between typing and starting a search. */
const DEBOUNCE = 200;
/** While the index is being built, the search is repeated each time it has advanced by this many percent. */
const REFRESH_EVERY = 5;

/** Has the host update its index. Returns the percentage that is done, while there is much to index. */
export function useIndexing(): number | undefined {
  const { link } = useConnection();
  const [percent, setPercent] = useState<number>();
  useEffect(() => {
    if (!link) return;
    const controller = new AbortController();
    // If indexing fails, the search that follows fails too, and shows the reason.
    const done = () => setPercent(undefined);
    stream(link, { method: "transcript.index", params: {} }, setPercent, controller.signal).then(done, done);
    return () => controller.abort();
  }, [link]);
  return percent;
}

interface Found {
  hits: Hit[];
  /** The number of the request that was answered last. */
  answered?: number;
  error?: unknown;
}

/** The component must be keyed by `query` and `workspace`. */
export function useHits(query: string, workspace: WorkspaceId | undefined, indexing: number | undefined) {
  const { link } = useConnection();
  const [{ hits, answered, error }, setFound] = useState<Found>({ hits: [] });
  const [request, setRequest] = useState<{ number: number; before?: number }>({ number: 0 });
  const stage = indexing === undefined ? undefined : Math.floor(indexing / REFRESH_EVERY);

  useEffect(() => {
    if (!link) return;
    const controller = new AbortController();
    const { number, before } = request;
    const params = { query, workspace, before, limit: PAGE_HITS, partial: stage !== undefined };
    const page: Hit[] = [];
    const show = (found: Found) => {
      const newer = found.hits.filter(({ cursor }) => before !== undefined && cursor >= before);
      return { hits: [...newer, ...page], answered: number };
    };
    const search = () => {
      stream(link, { method: "transcript.search", params }, (hit) => page.push(hit), controller.signal).then(
        () => setFound(show),
        (error: unknown) => controller.signal.aborted || setFound(({ hits }) => ({ hits, answered: number, error })),
      );
    };
    const timer = setTimeout(search, number === 0 ? DEBOUNCE : 0);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [link, query, workspace, request, stage]);

  const ask = (before?: number) => setRequest(({ number }) => ({ number: number + 1, before }));

  // An excerpt must not outlast its record.
  const onDeletion = useEffectEvent(() => {
    setFound({ hits: [] });
    ask();
  });
  useEffect(() => {
    if (!link) return;
    const controller = new AbortController();
    stream(
      link,
      { method: "transcript.deletions", params: { after: [] } },
      () => onDeletion(),
      controller.signal,
    ).catch(() => undefined);
    return () => {
      controller.abort();
      // Deletions are not announced while the link is down, so the next link starts from the first page.
      setRequest((last) => (last.before === undefined ? last : { number: last.number + 1 }));
    };
  }, [link]);

  const last = hits.at(-1);
  return {
    hits,
    total: last?.total ?? 0,
    busy: answered !== request.number,
    error,
    loadMore: last?.remaining ? () => ask(last.cursor) : undefined,
  };
}
