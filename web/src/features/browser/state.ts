// The state that this tab keeps about a workspace's remote browser.

import type { AskId, BrowserInput, BrowserState, ConversationId } from "../../core/protocol/types";
import type { Upload } from "./upload";

/**
 * The user's decision to control a desk. It persists when a lost link or a hidden page ends the hold, so that
 * the hold is taken again.
 */
export interface Intent {
  conversation?: ConversationId;
  /** The ask that the user is helping with. Once it is answered, the hold is not taken again. */
  ask?: AskId;
  /** The input that triggered the takeover, sent as soon as the hold begins. */
  first?: BrowserInput;
}

export interface RemoteState {
  status?: BrowserState;
  /** Why the browser cannot be watched. */
  error?: unknown;
  intent?: Intent;
  driving: boolean;
  /** The upload in progress. Handing back now would lose its files. */
  uploading?: Upload;
  /** Why taking control or sending an input failed. */
  warning?: Error | "dropped" | "tooLong";
}

export const deskOf = (status?: BrowserState, conversation?: ConversationId) =>
  status?.desks.find((desk) => (desk.conversation ?? undefined) === conversation);
