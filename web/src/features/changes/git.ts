// The state that the Changes panel shares: the repository's status, and functions that run git actions.

import { useCallback, useEffect, useState } from "react";
import { useCan, useOnline, useQuery } from "../host/hooks";
import { useRefreshSignal } from "../files/useRefreshSignal";
import type { ChangedFile, Comparison, Repository, WorkspaceId } from "../../core/protocol/types";
import { useToolShown } from "../tools/visibility";
import { isRefusal } from "../../core/tunnel/failure";

/**
 * The delay from one status reply to the next request, so that requests never overlap on a slow link or in a
 * large repository.
 */
const POLL_INTERVAL = 5_000;

export interface Git {
  workspace: WorkspaceId;
  status: Repository;
  /** Increments whenever the repository may have changed. */
  version: number;
  /** Increments every few seconds while the panel is visible. Use it to refresh cheap queries. */
  polls: number;
  canWrite: boolean;
  /** Whether actions are disabled, because one is running or the host is offline. */
  blocked: boolean;
  /** Runs an action and then refreshes the status. The panel shows any failure. */
  run: (work: () => Promise<unknown>) => void;
  /** Like `run`, but rejects on failure, for a sheet that shows its own error. */
  attempt: (work: () => Promise<unknown>) => Promise<void>;
  /**
   * Like `run`. If the host finds conflict markers, the panel asks the user whether to retry with them
   * allowed.
   */
  runCheckingMarkers: (action: MarkersFound["action"], work: MarkersFound["work"]) => void;
  /** Shows a failure in the panel. */
  fail: (failure: unknown) => void;
  /** The version of each unstaged file whose diff has been shown, by path. */
  reviewed: ReadonlyMap<string, string>;
  markReviewed: (path: string, version: string) => void;
  forgetReviewed: (paths: string[]) => void;
}

/** An action that waits for the user to accept conflict markers. */
export interface MarkersFound {
  action: "resolve" | "commit";
  work: (allowMarkers: boolean) => Promise<unknown>;
  refusal: unknown;
}

/** The file whose diff is open. */
export interface Opened {
  compare: Comparison;
  file: ChangedFile;
  /** The files in the same list, for the previous and next buttons. */
  siblings: ChangedFile[];
}

export const pathsOf = (files: ChangedFile[]) => files.flatMap(({ path, from }) => (from ? [path, from] : [path]));
export const isConflicted = ({ change }: ChangedFile) => change === "conflicted";
/** Whether discarding this unstaged change deletes the file. */
export const isNew = ({ change }: ChangedFile) => change === "untracked" || change === "added" || change === "renamed";
export const canStage = ({ nested }: ChangedFile) => nested !== "repository" && nested !== "dirty";
export const canDiscard = (file: ChangedFile) => !isConflicted(file) && (!file.nested || file.nested === "moved");

export function useGit(workspace: WorkspaceId) {
  const [actions, setActions] = useState(0);
  const [polls, setPolls] = useState(0);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<unknown>();
  const shown = useToolShown();
  const online = useOnline();
  const canWrite = useCan("git.stage", "write");
  const version = useRefreshSignal(workspace) + actions;
  const answer = useQuery("git.status", { workspace }, version + polls);

  useEffect(() => {
    if (!shown || busy) return;
    const timer = setTimeout(() => document.hidden || setPolls((count) => count + 1), POLL_INTERVAL);
    return () => clearTimeout(timer);
  }, [answer, shown, busy]);

  const refresh = () => setActions((count) => count + 1);
  async function attempt(work: () => Promise<unknown>) {
    setBusy(true);
    setFailure(undefined);
    try {
      await work();
    } finally {
      setBusy(false);
      refresh();
    }
  }
  const run = (work: () => Promise<unknown>) => void attempt(work).catch(setFailure);

  const [markers, setMarkers] = useState<MarkersFound>();
  const runCheckingMarkers: Git["runCheckingMarkers"] = (action, work) =>
    void attempt(() => work(false)).catch((refusal: unknown) =>
      isRefusal(refusal, "needs_confirmation") ? setMarkers({ action, work, refusal }) : setFailure(refusal),
    );

  const [reviewed, setReviewed] = useState<Git["reviewed"]>(new Map());
  const markReviewed = useCallback(
    (path: string, seen: string) => setReviewed((all) => new Map(all).set(path, seen)),
    [],
  );
  const forgetReviewed = (paths: string[]) =>
    setReviewed((all) => new Map([...all].filter(([path]) => !paths.includes(path))));

  const status = answer.value;
  const git: Git | null | undefined = status && {
    workspace,
    status,
    version,
    polls,
    canWrite,
    blocked: busy || !online,
    run,
    attempt,
    runCheckingMarkers,
    fail: setFailure,
    reviewed,
    markReviewed,
    forgetReviewed,
  };
  const dismiss = () => {
    setFailure(undefined);
    setMarkers(undefined);
  };
  return { git, error: answer.error, busy, failure, markers, dismiss, refresh };
}
