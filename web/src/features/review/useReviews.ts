// Hooks for the unsent comments of a conversation, and for the marks of viewed files.

import { useMemo } from "react";
import { useStore } from "zustand";
import { useHost } from "../host/hooks";
import type { ConversationId } from "../../core/protocol/types";

export function useComments(conversation?: ConversationId) {
  const all = useStore(useHost().reviews.state, ({ comments }) => comments);
  return useMemo(() => all.filter((it) => it.conversation === conversation), [all, conversation]);
}

/** Returns a function that tells whether the version of a diff with this mark has been viewed. */
export function useViewed(): (mark?: string) => boolean {
  const marks = useStore(useHost().reviews.state, ({ marks }) => marks.viewed);
  const viewed = useMemo(() => new Set(marks), [marks]);
  return (mark) => mark !== undefined && viewed.has(mark);
}

/** The conversation's last review, or `null`. It is `undefined` until the stored marks have been read. */
export function useReviewed(conversation?: ConversationId) {
  return useStore(useHost().reviews.state, ({ loaded, marks }) =>
    loaded ? (marks.reviewed.find((it) => it.conversation === conversation) ?? null) : undefined,
  );
}
