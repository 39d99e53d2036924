// Creates the worktree and the conversation for a first prompt in the outbox.
//
// The id of each change is stored with the prompt, so any tab can repeat a step, after a reload or a lost link,
// and the host carries it out once.

import { v7 as uuid } from "uuid";
import { isBlank } from "../storage/drafts";
import type { Outgoing, Start } from "../storage/shapes";
import { call } from "../tunnel/calls";
import type { Link } from "../tunnel/link";
import { withTypedMentions } from "./mentions";

export type FirstPrompt = Outgoing & { start: Start };

export const isFirstPrompt = (message: Outgoing): message is FirstPrompt => message.start !== undefined;

/** Takes the next step. Returns the change to make to the stored message, which another tab may have advanced. */
export async function takeStartStep(
  link: Link,
  message: FirstPrompt,
  signal: AbortSignal,
): Promise<(saved: Outgoing) => Outgoing | null> {
  const { conversation, start } = message;
  const { workspace, agent, choices, worktree } = start;
  if (!start.begun) return (saved) => (saved.start ? { ...saved, start: { ...saved.start, begun: true } } : saved);

  if (worktree) {
    const { id, ...rest } = worktree;
    const made = await call(link, { method: "worktree.create", id, params: { workspace, ...rest } }, signal);
    const next = { ...start, workspace: made.workspace.id, worktree: undefined };
    const failure = made.setup_failure === null ? null : { code: "setup", message: made.setup_failure };
    return (saved) => (saved.start?.worktree ? { ...saved, start: next, held: failure ?? saved.held } : saved);
  }

  await call(link, { method: "chat.new", id: conversation, params: { workspace, agent, choices } }, signal);
  if (isBlank(message)) {
    // Start the agent early. Errors are ignored: the first message also starts it, and reports any failure.
    call(link, { method: "chat.wake", id: uuid(), params: { conversation } }).catch(() => undefined);
    return () => null;
  }
  // Mentions are all looked up here, because they may have been picked while another workspace was chosen.
  const mentions = await withTypedMentions(link, workspace, { ...message, mentions: [] });
  return (saved) => ({ ...saved, mentions, start: undefined });
}
