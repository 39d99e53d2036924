// A query that the host repeats. Only what has changed crosses the link, so an idle panel costs nothing.

import { useEffect, useRef, useState } from "react";
import type { Output, Params, QueryMethod } from "../../core/protocol/methods";
import { Baseline } from "../../core/tunnel/baseline";
import { poll } from "../../core/tunnel/calls";
import { useHost } from "./hooks";

/**
 * Like `useQuery`, but the host also runs the query `every` so many seconds, if that is given. The last
 * result stays while a new one is on its way.
 */
export function usePolledQuery<M extends QueryMethod>(
  method: M,
  params: Params<M> | null,
  every: number | undefined,
  version = 0,
): { value?: Output<M>; error?: unknown } {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<{ value?: Output<M>; error?: unknown }>({});
  const [baseline] = useState(() => new Baseline());
  const answered = useRef("");
  const json = params && JSON.stringify(params);
  useEffect(() => {
    const asked = `${version} ${json}`;
    // Pausing the repeats is no reason to ask again.
    if (!json || (!every && answered.current === asked)) return;
    const controller = new AbortController();
    const request = { method, params: JSON.parse(json) as Params<M>, every, baseline };
    const show = (next: { value?: Output<M>; error?: unknown }) => {
      answered.current = asked;
      setAnswer(next);
    };
    poll(connection, request, show, controller.signal).catch(
      (error: unknown) => controller.signal.aborted || show({ error }),
    );
    return () => controller.abort();
  }, [connection, method, json, every, version, baseline]);
  return answer;
}
