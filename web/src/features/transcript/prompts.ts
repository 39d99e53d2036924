// Finds the prompt before or after a record, as far as the loaded records tell.

import type { TranscriptView } from "../../core/sync/transcript";

export type Direction = "previous" | "next";

/** Where to go. If `isFinal` is false, go on searching from `order` once the records around it have loaded. */
interface Found {
  order: number | "end";
  isFinal: boolean;
}

/** The previous prompt may be the record `from` itself. */
export function findPrompt({ first, entries, end }: TranscriptView, direction: Direction, from: number): Found {
  if (direction === "previous") {
    const turn = entries[from - first]?.record.turn;
    return { order: turn ?? from, isFinal: turn !== undefined || from < 1 };
  }
  const last = first + entries.length - 1;
  if (from < first - 1 || from > last) return { order: from, isFinal: false };
  const prompt = entries.find(({ record }) => record.order > from && record.kind === "user");
  if (prompt) return { order: prompt.record.order, isFinal: true };
  return { order: last === end ? "end" : last, isFinal: last === end };
}
