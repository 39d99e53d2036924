// Decides which of a conversation's turns count as reviewed.

import type { TurnInfo } from "../../core/protocol/types";
import type { ReviewComment, Reviewed } from "../../core/storage/reviewShapes";

type Listed = Pick<TurnInfo, "number" | "changes">;

export function figuresOf(turns: Listed[], turn: number): string | undefined {
  const changes = turns.find(({ number }) => number === turn)?.changes;
  return changes ? [changes.files, changes.added, changes.removed].join() : undefined;
}

/** The last turn whose changes are still those that were reviewed, or 0. */
export function lastReviewed(
  { turn, figures }: Reviewed,
  { turns, total }: { turns: Listed[]; total: number },
): number {
  // A log that was restored from a backup may have fewer turns than were reviewed.
  if (turn > total) return 0;
  const now = figuresOf(turns, turn);
  return figures && now && now !== figures ? turn - 1 : turn;
}

/** The last turn that was on screen when `comments` were written, or 0 if they leave out an unviewed file. */
export function reviewedBy(comments: Pick<ReviewComment, "path" | "through">[], unviewed: { path: string }[]): number {
  const commented = new Set(comments.map(({ path }) => path));
  if (unviewed.some(({ path }) => !commented.has(path))) return 0;
  return Math.max(0, ...comments.map(({ through = 0 }) => through));
}
