// The React context that all records of the open transcript share.

import { createContext, useContext, useState } from "react";
import type { ConversationId } from "../../core/protocol/types";
import type { Transcript } from "../../core/sync/transcript";

/** How many expanded records are remembered, since the virtual list unmounts those out of view. */
const MAX_UNFOLDED = 200;

export class TranscriptScope {
  private unfolded: number[] = [];

  constructor(
    readonly conversation: ConversationId,
    /** Missing for a past transcript in the Timeline, which is read-only. */
    readonly transcript?: Transcript,
  ) {}

  isUnfolded(order: number): boolean {
    return this.unfolded.includes(order);
  }

  fold(order: number, open: boolean): void {
    this.unfolded = [...this.unfolded.filter((it) => it !== order), ...(open ? [order] : [])].slice(-MAX_UNFOLDED);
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
  const [open, setOpen] = useState(scope.isUnfolded(order));
  function toggle() {
    scope.fold(order, !open);
    setOpen(!open);
  }
  return [open, toggle];
}
