// The worker's side of a `Renderer`.

import type { Job, Reply } from "./messages";

type Work<Result> = () => Result | null;

interface Service<Options, Result> {
  /** Loads what a job needs, and returns the function that does the work. */
  prepare: (job: Job<Options>) => Work<Result> | Promise<Work<Result>>;
}

/**
 * `load` imports the service. A static import would put it in the worker's first file, which the files that it
 * loads later would then import, and Safari runs that file again when they do.
 */
export function serve<Options, Result>(load: () => Promise<Service<Options, Result>>): void {
  const reply = (message: Reply<Result>) => postMessage(message);
  function run(work: Work<Result>) {
    reply({ type: "loaded" });
    try {
      reply({ type: "done", result: work() });
    } catch {
      reply({ type: "done", result: null });
    }
  }
  addEventListener("message", ({ data }: MessageEvent<Job<Options>>) => {
    load()
      .then(({ prepare }) => prepare(data))
      .then(run, () => reply({ type: "unavailable" }));
  });
}
