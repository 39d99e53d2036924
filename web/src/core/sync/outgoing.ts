// The rules that decide whether a message in the outbox may go, must wait, or has been overtaken.

import type { MessageId } from "../protocol/types";
import type { ReviewComment } from "../storage/reviewShapes";
import type { Draft, Outgoing, Start } from "../storage/shapes";
import { call } from "../tunnel/calls";
import type { Link } from "../tunnel/link";

export interface SendOptions {
  now?: boolean;
  fromDraft?: boolean;
  /** The review comments that the message was made from. */
  comments?: ReviewComment[];
  behind?: MessageId;
  start?: Start;
}

/** Whether the host may have the message, or be about to get it. */
export const isOnItsWay = ({ tried, held }: Outgoing) => tried && !held;

/** Such a message is sent automatically once the held message before it is resumed, removed or started. */
export const isBehindHold = ({ held }: Outgoing) => held?.code === "behind";

/** The host refuses a timed message that reaches it after its time. */
export const hasMissedTime = ({ at }: Draft) => at !== undefined && Date.parse(at) <= Date.now();

/** The first 48 bits of a version 7 UUID are the time when it was made, in milliseconds. */
const writtenAt = (id: MessageId) => parseInt(id.replace("-", "").slice(0, 12), 16);

/**
 * Whether the message was written before the device's current pairing. A message has no `paired` if an earlier
 * version wrote it or cached its welcome. The time in its id decides then.
 */
export function predatesPairing({ id, paired }: Outgoing, current?: string | null): boolean {
  if (paired) return paired !== current;
  return !!current && Date.parse(current) > writtenAt(id);
}

/** Whether to wait behind a held message. The host would run this one first, against the user's order. */
export async function followsHold(link: Link, { id, conversation, behind, tried }: Outgoing): Promise<boolean> {
  const stateOf = async (message: MessageId) =>
    (await call(link, { method: "chat.message", params: { conversation, message } })).state;
  if (!behind || (await stateOf(behind)) !== "blocked") return false;
  return !tried || (await stateOf(id)) === "unknown";
}

/** Whether a message that is being sent has been cancelled or overtaken since, in this tab or another. */
export function isInterrupted({ conversation, place, withdrawn }: Outgoing, messages: Outgoing[]): boolean {
  const next = messages.find((it) => it.conversation === conversation && (!it.held || it.place === place));
  return next?.place !== place || next.withdrawn !== withdrawn;
}

/** The messages written since a withdrawn one was moved to the composer. One is probably its new version. */
export const writtenSinceEdit = ({ conversation, place, edited = Infinity }: Outgoing, messages: Outgoing[]) =>
  messages.filter(
    (it) => it.conversation === conversation && !it.withdrawn && it.place > place && writtenAt(it.id) >= edited,
  );
