// Forwards timer ticks and page visibility to connections.

import type { Connection } from "./connection";

export function watchPageLifecycle(connections: () => Connection[]): () => void {
  const tick = () => connections().forEach(({ state }) => state.getState().link?.tick());
  const ticker = new Worker(new URL("./ticker.worker.ts", import.meta.url));
  ticker.onmessage = tick;
  // The worker is a separate file, which may fail to load on a bad network.
  const fallback = setInterval(tick, 2000);

  const watching = new AbortController();
  onWake(() => connections().forEach((connection) => connection.wake()), watching.signal);

  return () => {
    ticker.terminate();
    clearInterval(fallback);
    watching.abort();
  };
}

/** Calls `wake` when the page becomes visible or resumes, and when the network changes. */
export function onWake(wake: () => void, signal?: AbortSignal): void {
  document.addEventListener("visibilitychange", () => document.hidden || wake(), { signal });
  document.addEventListener("resume", wake, { signal });
  addEventListener("pageshow", (event) => event.persisted && wake(), { signal });
  addEventListener("online", wake, { signal });
  addEventListener("offline", wake, { signal });
}
