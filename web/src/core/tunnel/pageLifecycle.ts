// Tells a connection what only the page knows: that time passes, and that it has been away.

import type { Connection } from "./connection";

export function watchPageLifecycle(connection: Connection): () => void {
  const tick = () => connection.state.getState().link?.tick();
  const pulse = new Worker(new URL("./pulse.worker.ts", import.meta.url));
  pulse.onmessage = tick;
  // The worker is a file of its own, which a bad network may fail to bring.
  const fallback = setInterval(tick, 2000);

  const watching = new AbortController();
  onWake(() => connection.wake(), watching.signal);

  return () => {
    pulse.terminate();
    clearInterval(fallback);
    watching.abort();
  };
}

export function onWake(wake: () => void, signal?: AbortSignal): void {
  document.addEventListener("visibilitychange", () => document.hidden || wake(), { signal });
  document.addEventListener("resume", wake, { signal });
  addEventListener("pageshow", (event) => event.persisted && wake(), { signal });
  addEventListener("online", wake, { signal });
  addEventListener("offline", wake, { signal });
}
