// The state of the view of turns: which turns are compared, the files that they changed, and the open one.

import { useState } from "react";
import { setPlace, type Place } from "../changes/place";
import { useRefreshSignal } from "../files/useRefreshSignal";
import { useHost, useQuery } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import { useToolWatched } from "../tools/visibility";
import type { ConversationId, TurnFile, TurnRange, WorkspaceId } from "../../core/protocol/types";
import type { ReviewComment } from "../../core/storage/reviewShapes";
import { useChangeCount, useFresh } from "./answers";
import { figuresOf, lastReviewed, reviewedBy } from "./reviewed";
import { useReviewed, useViewed } from "./useReviews";

const POLL_SECONDS = 5;
/** How many of the latest turns can be chosen. Any earlier one opens from the transcript. */
const MAX_LISTED = 500;

export type Turns = NonNullable<ReturnType<typeof useTurns>>;
export type TurnChoice = NonNullable<Place["turns"]>;

function rangeOf(choice: TurnChoice, reviewed: number): TurnRange {
  if (typeof choice === "number") return { first: choice, last: choice };
  return { first: choice === "all" ? 1 : reviewed + 1 };
}

/** Returns `undefined`, and asks the host nothing, without a conversation. */
export function useTurns(workspace: WorkspaceId, conversation: ConversationId | undefined, place: Place) {
  const { reviews } = useHost();
  const every = useToolWatched() ? POLL_SECONDS : undefined;
  const [refreshes, setRefreshes] = useState(0);
  const signal = useRefreshSignal(workspace) + refreshes;
  const [after, setAfter] = useState(0);
  const listing = conversation ? { conversation, after, limit: MAX_LISTED } : null;
  const list = usePolledQuery("turn.list", listing, every, signal);
  const total = list.value?.total;
  if (total !== undefined && after !== Math.max(0, total - MAX_LISTED)) setAfter(Math.max(0, total - MAX_LISTED));

  const saved = useReviewed(conversation);
  const reviewed = saved && list.value ? lastReviewed(saved, list.value) : 0;
  const isViewed = useViewed();
  const choice = place.turns ?? "unreviewed";
  const range = rangeOf(choice, reviewed);
  const first = range.first ?? 1;
  const isKnown = saved !== undefined && total !== undefined;
  const isEmpty = isKnown && typeof choice !== "number" && first > total;
  // Snapshots never change, so files are fetched again only when a turn ends, expires or is undone.
  const ended = useChangeCount(JSON.stringify(list.value?.turns.map((it) => [it.outcome, it.changes, it.expired])));
  const params = conversation && isKnown && !isEmpty ? { conversation, turns: range } : null;
  const files = useFresh(useQuery("turn.files", params, ended + refreshes), JSON.stringify(params));
  if (!conversation) return undefined;

  const through = files.value?.through ?? 0;
  const listed = list.value?.turns ?? [];
  const markOf = ({ path, version }: TurnFile) => [workspace, version, path].join(" ");
  // A review must not skip a turn.
  const canMark = (turn: number) => first <= reviewed + 1 && turn > reviewed;
  const mark = (turn: number) => reviews.setReviewed({ conversation, turn, figures: figuresOf(listed, turn) });
  return {
    conversation,
    listed,
    reviewed,
    choice,
    range,
    /** Whether the range has no turns at all. */
    isEmpty,
    files: files.value,
    error: files.error ?? list.error,
    file: files.value?.files.find(({ path }) => place.file === true || path === place.file),
    choose: (turns: TurnChoice) => setPlace(conversation, { view: "turns", turns }),
    open: (file?: TurnFile) => setPlace(conversation, { view: "turns", turns: choice, file: file?.path }),
    markOf,
    /** Missing unless the range shows the turns that follow the last review. */
    markReviewed: canMark(through) ? () => mark(through) : undefined,
    onCommentsSent: (comments: ReviewComment[]) => {
      const unviewed = files.value?.files.filter((file) => !isViewed(markOf(file))) ?? [];
      const turn = Math.min(through, reviewedBy(comments, unviewed));
      if (canMark(turn)) mark(turn);
    },
    refresh: () => setRefreshes((count) => count + 1),
  };
}
