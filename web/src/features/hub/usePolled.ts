// Polls the hub while the page is visible.

import { useEffect, useRef, useState } from "react";
import type { Hub } from "../../core/hub/hub";

/** The pause grows while the answer stays the same, so that an idle page costs little. */
const FIRST_PAUSE = 3_000;
const LONGEST_PAUSE = 12_000;
const GROWTH = 1.25;

/** Keeps the last value when a request fails. With `"once"`, polling stops after the first success. */
export function usePolled<T>(hub: Hub, ask: (hub: Hub) => Promise<T>, until?: "once") {
  const [answer, setAnswer] = useState<{ value?: T; error?: unknown }>({});
  const [version, setVersion] = useState(0);
  const last = useRef({ json: "", pause: FIRST_PAUSE });
  const finished = until === "once" && answer.value !== undefined;
  useEffect(() => {
    if (finished) return;
    const controller = new AbortController();
    const { signal } = controller;
    const again = () => signal.aborted || document.hidden || setVersion((it) => it + 1);
    const show = (value: T) => {
      const json = JSON.stringify(value);
      const longer = Math.min(last.current.pause * GROWTH, LONGEST_PAUSE);
      last.current = { json, pause: json === last.current.json ? longer : FIRST_PAUSE };
      setAnswer({ value });
    };
    void ask(hub)
      .then(
        (value) => signal.aborted || show(value),
        (error: unknown) => signal.aborted || setAnswer(({ value }) => ({ value, error })),
      )
      .then(() => setTimeout(again, last.current.pause));
    document.addEventListener("visibilitychange", again, { signal });
    return () => controller.abort();
  }, [hub, ask, version, finished]);
  return { ...answer, refresh: () => setVersion((it) => it + 1) };
}
