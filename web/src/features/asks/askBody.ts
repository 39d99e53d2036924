// The props and the hook that the bodies of ask cards share.

import { useQuery } from "../host/hooks";
import type { AskAnswer, PendingAsk } from "../../core/protocol/types";
import type { FormDraft } from "../../core/storage/shapes";

export interface AskBodyProps {
  ask: PendingAsk;
  answer: (given: Pick<AskAnswer, "option" | "note" | "edit" | "fields">) => void;
  disabled: boolean;
  /** The text typed for this ask so far, in any tab. */
  draft?: FormDraft;
  /** Saves the draft, or discards it when called without one. */
  setDraft: (draft?: Pick<FormDraft, "kind" | "text" | "untouched" | "fields">) => void;
}

/** Fetches the full command or diff if the feed truncated it, so that the user can read all they approve. */
export function useWholeDetail(ask: PendingAsk) {
  const { value, error } = useQuery("ask.get", ask.cut ? { conversation: ask.conversation, ask: ask.id } : null);
  return { detail: (value ?? ask).detail, whole: !ask.cut || value !== undefined, error };
}
