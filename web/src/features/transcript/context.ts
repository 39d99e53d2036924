// The React context that all records of the open transcript share.

import { createContext, useContext } from "react";
import { useStore } from "zustand";
import { createStore } from "zustand/vanilla";
import type { ConversationId, UndoTarget } from "../../core/protocol/types";
import type { Entry } from "../../core/sync/entry";
import type { Transcript } from "../../core/sync/transcript";

/** How many expanded records, and how many runs, are remembered. The virtual list unmounts those out of view. */
const MAX_UNFOLDED = 200;

/** What is expanded. A run of tool calls is named by the order of any one of its records. */
export interface Folds {
  records: readonly number[];
  runs: readonly number[];
}

export type SheetRequest = { type: "record"; entry: Entry } | { type: "undo"; target: UndoTarget };

export class TranscriptScope {
  readonly folds = createStore<Folds>(() => ({ records: [], runs: [] }));
  /** The sheet that a row has opened. `RowSheet` shows it. */
  readonly sheet = createStore<SheetRequest | undefined>(() => undefined);
  /** How many undos were made from that sheet. */
  readonly undos = createStore(() => 0);

  constructor(
    readonly conversation: ConversationId,
    /** Missing for a past transcript in the Timeline, which is read-only. */
    readonly transcript?: Transcript,
  ) {}

  showSheet(request: SheetRequest | undefined): void {
    this.sheet.setState(request, true);
  }

  isUnfolded(order: number): boolean {
    return this.folds.getState().records.includes(order);
  }

  fold(order: number, open: boolean): void {
    const others = this.folds.getState().records.filter((it) => it !== order);
    this.folds.setState({ records: open ? [...others, order].slice(-MAX_UNFOLDED) : others });
  }

  /** Closing a run also closes its records, which would otherwise stay in view. */
  foldRun({ from, to }: { from: number; to: number }, open: boolean): void {
    const { records, runs } = this.folds.getState();
    const isOutside = (order: number) => order < from || order > to;
    if (open) this.folds.setState({ runs: [...runs, from].slice(-MAX_UNFOLDED) });
    else this.folds.setState({ runs: runs.filter(isOutside), records: records.filter(isOutside) });
  }
}

export const TranscriptContext = createContext<TranscriptScope | undefined>(undefined);

export function useTranscriptScope(): TranscriptScope {
  const scope = useContext(TranscriptContext);
  if (!scope) throw new Error("No transcript is open.");
  return scope;
}

export function useFold(order: number): [open: boolean, toggle: () => void] {
  const scope = useTranscriptScope();
  const open = useStore(scope.folds, () => scope.isUnfolded(order));
  return [open, () => scope.fold(order, !open)];
}
