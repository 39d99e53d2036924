// What the body of an ask's card is given.

import { useQuery } from "../app/host";
import type { AskAnswer, PendingAsk } from "../protocol/types";

export interface Answering {
  ask: PendingAsk;
  answer: (given: Pick<AskAnswer, "option" | "note" | "edit" | "fields">) => void;
  disabled: boolean;
}

/** The feed cuts a long command or diff. Nobody should approve what they could not read. */
export function useWholeDetail(ask: PendingAsk) {
  const { value, error } = useQuery("ask.get", ask.cut ? { conversation: ask.conversation, ask: ask.id } : null);
  return { detail: (value ?? ask).detail, whole: !ask.cut || value !== undefined, error };
}
