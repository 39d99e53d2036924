// The state that the Changes panel shares: the repository's status, and functions that run git actions.

import { useCallback, useState } from "react";
import { useCan, useOnline } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import { useRefreshSignal } from "../files/useRefreshSignal";
import type { ChangedFile, Comparison, Repository, WorkspaceId } from "../../core/protocol/types";
import { useToolWatched } from "../tools/visibility";
import { isRefusal } from "../../core/tunnel/failure";

/** The pause between two runs of a query that the host repeats for the panel. */
const POLL_SECONDS = 5;

export interface Git {
  workspace: WorkspaceId;
  status: Repository;
  /** Increments whenever the repository may have changed. */
  version: number;
  /** How often the host should repeat a query, in seconds. Unset while the panel is hidden or an action runs. */
  pollEvery?: number;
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

/** Identifies the version of a file's diff, for marking it as viewed. A staged file has none. */
export function viewedMark({ workspace }: Git, compare: Comparison, file: ChangedFile): string | undefined {
  const version = compare.type === "commit" ? compare.commit : file.version;
  return version && [workspace, version, file.path].join(" ");
}

export function useGit(workspace: WorkspaceId) {
  const [actions, setActions] = useState(0);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<unknown>();
  const watched = useToolWatched();
  const online = useOnline();
  const canWrite = useCan("git.stage", "write");
  const version = useRefreshSignal(workspace) + actions;
  const pollEvery = watched && !busy ? POLL_SECONDS : undefined;
  const answer = usePolledQuery("git.status", { workspace }, pollEvery, version);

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
    pollEvery,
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
