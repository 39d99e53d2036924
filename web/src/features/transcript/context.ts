// What every record of the open transcript shares.

import { createContext, useContext, useState } from "react";
import type { ConversationId } from "../../core/protocol/types";
import type { Transcript } from "../../core/sync/transcript";

/** How many unfolded records are remembered while they are scrolled out of the page. */
const MAX_UNFOLDED = 200;

export class Reading {
  private unfolded: number[] = [];

  constructor(
    readonly conversation: ConversationId,
    /** None for a transcript of the past, which can only be looked at. */
    readonly transcript?: Transcript,
  ) {}

  isUnfolded(order: number): boolean {
    return this.unfolded.includes(order);
  }

  fold(order: number, open: boolean): void {
    this.unfolded = [...this.unfolded.filter((it) => it !== order), ...(open ? [order] : [])].slice(-MAX_UNFOLDED);
  }
}

export const ReadingContext = createContext<Reading | undefined>(undefined);

export function useReading(): Reading {
  const reading = useContext(ReadingContext);
  if (!reading) throw new Error("No transcript is open.");
  return reading;
}

export function useFold(order: number): [open: boolean, toggle: () => void] {
  const reading = useReading();
  const [open, setOpen] = useState(reading.isUnfolded(order));
  function toggle() {
    reading.fold(order, !open);
    setOpen(!open);
  }
  return [open, toggle];
}
