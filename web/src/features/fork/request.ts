// The fork that the user has asked for. Its sheet belongs to the page, since a transcript's rows come and go.

import { create } from "zustand";
import type { Attachment, ConversationId } from "../../core/protocol/types";

export interface EarlierPrompt {
  text: string;
  attachments: Attachment[];
  mentions: string[];
}

/** `order` is any record of the turn. `continue` is about the latest turn. */
export type ForkRequest = { conversation: ConversationId } & (
  | { kind: "fork"; order: number }
  | { kind: "edit"; order: number; prompt: EarlierPrompt }
  | { kind: "continue"; order?: undefined }
);

export const useForkRequest = create<ForkRequest | undefined>(() => undefined);

export const requestFork = (request?: ForkRequest) => useForkRequest.setState(request, true);
