// A query hook for parameters that change faster than the host can answer. It skips superseded requests.

import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useHost } from "../../features/host/hooks";
import type { Connection } from "../../core/tunnel/connection";
import { Latest, type Answered } from "./latest";

/** Returns the previous result, marked `stale`, until the next arrives. A `null` request fetches nothing. */
export function useLatest<Q, A>(
  question: Q | null,
  fetch: (connection: Connection, question: Q, signal: AbortSignal) => Promise<A>,
): Partial<Answered<Q, A>> & { stale: boolean } {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<Answered<Q, A>>();
  const latest = useRef<Latest<Q, A>>(undefined);
  const ask = useEffectEvent((asked: Q, signal: AbortSignal) => fetch(connection, asked, signal));
  useEffect(() => {
    latest.current = new Latest((asked: Q, signal) => ask(asked, signal), setAnswer);
    return latest.current.stop;
  }, []);
  const json = JSON.stringify(question);
  useEffect(() => {
    if (json !== "null") latest.current?.ask(JSON.parse(json) as Q);
  }, [json]);
  return { ...answer, stale: JSON.stringify(answer?.question) !== json };
}
