// Runs a long operation on the log, and tracks its progress and report. Unmounting cancels it.

import { useCallback, useEffect, useRef, useState } from "react";
import { useHost } from "../../features/host/hooks";
import type { LogReport, LogWork, Progress } from "../../core/protocol/types";
import { online } from "../../core/tunnel/calls";
import type { Link } from "../../core/tunnel/link";

export interface Status {
  busy?: boolean;
  progress?: Progress;
  report?: LogReport;
  error?: unknown;
}

type Work = (link: Link, onUpdate: (update: LogWork) => void, signal: AbortSignal) => Promise<void>;

export function useLogWork(): [Status, (work: Work) => void] {
  const { connection } = useHost();
  const [status, setStatus] = useState<Status>({});
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);
  const start = useCallback(
    (work: Work) => {
      running.current?.abort();
      const { signal } = (running.current = new AbortController());
      let report: LogReport | undefined;
      const onUpdate = (update: LogWork) => {
        if (update.type === "report") report = update;
        else setStatus({ busy: true, progress: update });
      };
      online(connection, signal)
        .then((link) => {
          setStatus({ busy: true });
          return work(link, onUpdate, signal);
        })
        .then(
          () => setStatus({ report }),
          (error: unknown) => signal.aborted || setStatus({ error }),
        );
    },
    [connection],
  );
  return [status, start];
}
