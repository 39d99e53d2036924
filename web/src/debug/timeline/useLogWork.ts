// Runs a long operation on the log, and tracks its progress and report. Unmounting cancels it.

import { useCallback, useEffect, useRef, useState } from "react";
import { useHost } from "../../features/host/hooks";
import type { LogReport, LogWork, Progress } from "../../core/protocol/types";
import { online } from "../../core/tunnel/calls";
import type { Link } from "../../core/tunnel/link";

export interface Standing {
  busy?: boolean;
  progress?: Progress;
  report?: LogReport;
  error?: unknown;
}

type Work = (link: Link, hear: (news: LogWork) => void, signal: AbortSignal) => Promise<void>;

export function useLogWork(): [Standing, (work: Work) => void] {
  const { connection } = useHost();
  const [standing, setStanding] = useState<Standing>({});
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);
  const start = useCallback(
    (work: Work) => {
      running.current?.abort();
      const { signal } = (running.current = new AbortController());
      let report: LogReport | undefined;
      const hear = (news: LogWork) => {
if (news.type === "report") report = news;
else setStanding({ busy: true, progress: news });
};
      online(connection, signal)
        .then((link) => {
          setStanding({ busy: true });
          return work(link, hear, signal);
        })
        .then(
          () => setStanding({ report }),
          (error: unknown) => signal.aborted || setStanding({ error }),
        );
    },
    [connection],
  );
  return [standing, start];
}
