// What the body of an ask's card is given.

import { useQuery } from "../host/hooks";
import type { AskAnswer, PendingAsk } from "../../core/protocol/types";
import type { FormDraft } from "../../core/storage/shapes";

export interface Answering {
  ask: PendingAsk;
  answer: (given: Pick<AskAnswer, "option" | "note" | "edit" | "fields">) => void;
  disabled: boolean;
  /** What has been typed for this ask, in any tab. */
  draft?: FormDraft;
  /** Saves it or, given nothing, throws it away. */
  setDraft: (draft?: Pick<FormDraft, "kind" | "text" | "untouched" | "fields">) => void;
}

/** The feed cuts a long command or diff. Nobody should approve what they could not read. */
export function useWholeDetail(ask: PendingAsk) {
  const { value, error } = useQuery("ask.get", ask.cut ? { conversation: ask.conversation, ask: ask.id } : null);
  return { detail: (value ?? ask).detail, whole: !ask.cut || value !== undefined, error };
}
