// Fetches one of the client's own files into the browser's cache, however many attempts that takes.
// A script tag or an import cannot do this: neither notices a silent connection, and a failed one stays failed.

/** An attempt ends when nothing has arrived for this long. It grows, in case the link is only slow. */
const FIRST_SILENCE = 4_000;
const LONGEST_SILENCE = 20_000;
const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 4_000;

/** Rejects only if the server refuses the file, which it does once the host has been upgraded. */
export async function fetchFile(url: string, onRetry: () => void): Promise<void> {
  for (let failures = 0; ; failures++) {
    const silence = Math.min(FIRST_SILENCE + 1000 * failures, LONGEST_SILENCE);
    const status = await attempt(url, silence).catch(() => undefined);
    if (status === 200) return;
    // A proxy answers with 5xx while the host is away.
    if (status !== undefined && status < 500 && status !== 408 && status !== 429) {
      throw new Error(`${url} could not be loaded: status ${status}.`);
    }
    onRetry();
    await new Promise((resolve) => setTimeout(resolve, Math.min(FIRST_PAUSE * 2 ** failures, LONGEST_PAUSE)));
  }
}

async function attempt(url: string, silence: number): Promise<number> {
  const stop = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  function watch() {
    clearTimeout(timer);
    timer = setTimeout(() => stop.abort(), silence);
  }
  try {
    watch();
    const { status, body } = await fetch(url, { signal: stop.signal });
    const reader = body?.getReader();
    do watch();
    while (reader && !(await reader.read()).done);
    return status;
  } finally {
    clearTimeout(timer);
  }
}
