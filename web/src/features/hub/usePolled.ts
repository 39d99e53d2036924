// Polls the hub while the page is visible.

import { useEffect, useState } from "react";
import type { Hub } from "../../core/hub/hub";

const POLL_INTERVAL = 3_000;

/** Keeps the last value when a request fails. With `"once"`, polling stops after the first success. */
export function usePolled<T>(hub: Hub, ask: (hub: Hub) => Promise<T>, until?: "once") {
  const [answer, setAnswer] = useState<{ value?: T; error?: unknown }>({});
  const [version, setVersion] = useState(0);
  const finished = until === "once" && answer.value !== undefined;
  useEffect(() => {
    if (finished) return;
    const controller = new AbortController();
    const { signal } = controller;
    const again = () => signal.aborted || document.hidden || setVersion((it) => it + 1);
    void ask(hub)
      .then(
        (value) => signal.aborted || setAnswer({ value }),
        (error: unknown) => signal.aborted || setAnswer(({ value }) => ({ value, error })),
      )
      .then(() => setTimeout(again, POLL_INTERVAL));
    document.addEventListener("visibilitychange", again, { signal });
    return () => controller.abort();
  }, [hub, ask, version, finished]);
  return { ...answer, refresh: () => setVersion((it) => it + 1) };
}
