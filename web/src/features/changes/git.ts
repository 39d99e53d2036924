// What the parts of the Changes panel share: the repository's status, and a way to act on it.

import { useCallback, useEffect, useState } from "react";
import { useCan, useOnline, useQuery } from "../host/hooks";
import { useRefreshSignal } from "../files/useRefreshSignal";
import type { ChangedFile, Comparison, Repository, WorkspaceId } from "../../core/protocol/types";
import { useToolShown } from "../tools/shown";
import { isRefusal } from "../../core/tunnel/failure";

/** From one answer to the next question, so that a slow link or a large repository is never asked twice at once. */
const POLL = 5_000;

export interface Git {
  workspace: WorkspaceId;
  status: Repository;
  /** Grows when anything may have changed. */
  version: number;
  /** Grows every few seconds while the panel is in view. For what is cheap to ask again. */
  polls: number;
  writes: boolean;
  /** Whether an action must wait, for another or for the link. */
  blocked: boolean;
  /** Does something, and then asks for the status. The panel shows a failure. */
  run: (work: () => Promise<unknown>) => void;
  /** The same, for a sheet that shows its own failure. */
  attempt: (work: () => Promise<unknown>) => Promise<void>;
  /** As `run`. If the host finds conflict markers, the panel asks, and may do the work again with them allowed. */
  runCheckingMarkers: (action: MarkersFound["action"], work: MarkersFound["work"]) => void;
  /** Shows a failure in the panel. */
  fail: (failure: unknown) => void;
  /** By path, the version of each unstaged file whose diff has been shown. */
  reviewed: ReadonlyMap<string, string>;
  noteReviewed: (path: string, version: string) => void;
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
  /** Those listed with it, to step through. */
  among: ChangedFile[];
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
  const [[busy, setBusy], [failure, setFailure]] = [useState(false), useState<unknown>()];
  const [shown, online, writes] = [useToolShown(), useOnline(), useCan("git.stage", "write")];
  const version = useRefreshSignal(workspace) + actions;
  const answer = useQuery("git.status", { workspace }, version + polls);

  useEffect(() => {
    if (!shown || busy) return;
    const timer = setTimeout(() => document.hidden || setPolls((count) => count + 1), POLL);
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
  const noteReviewed = useCallback(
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
    writes,
    blocked: busy || !online,
    run,
    attempt,
    runCheckingMarkers,
    fail: setFailure,
    reviewed,
    noteReviewed,
    forgetReviewed,
  };
  const dismiss = () => {
    setFailure(undefined);
    setMarkers(undefined);
  };
  return { git, error: answer.error, busy, failure, markers, dismiss, refresh };
}
