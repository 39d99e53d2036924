// Sends each message exactly once. A message is stored before it is sent, and before a retry the outbox asks
// the host whether it already has the message.

import { base64 } from "@scure/base";
import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { ConversationId, Key, MessageId } from "../protocol/types";
import { StorageError, type Storage } from "../storage/database";
import { dropFiles, loadFile } from "../storage/drafts";
import { addOutgoing, listOutgoing, reviseOutgoing } from "../storage/outbox";
import type { Draft, Outgoing } from "../storage/shapes";
import { call } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { isUncertain, Refusal } from "../tunnel/failure";
import type { Link } from "../tunnel/link";
import { withTypedMentions } from "./mentions";
import type { Overview } from "./overview";

/** How often to retry messages left by a closed tab, or by a send whose outcome was unknown. */
const SWEEP_EVERY = 5_000;

export const canTakeBack = ({ tried, held }: Outgoing) => !tried || held !== null;

/** Such a message is sent automatically once the held message before it is resumed, removed or started. */
export const isBehindHold = ({ held }: Outgoing) => held?.code === "behind";

/** The first 48 bits of a version 7 UUID are the time when it was made, in milliseconds. */
const writtenAt = (id: MessageId) => parseInt(id.replace("-", "").slice(0, 12), 16);

/**
 * Whether the message was written before the device's current pairing. A message has no `paired` if an earlier
 * version wrote it or cached its welcome. The time in its id decides then.
 */
function predatesPairing({ id, paired }: Outgoing, current?: string | null): boolean {
  if (paired) return paired !== current;
  return !!current && Date.parse(current) > writtenAt(id);
}

interface Options {
  now?: boolean;
  fromDraft?: boolean;
  behind?: MessageId;
}

export class Outbox {
  readonly messages = createStore<Outgoing[]>(() => []);
  /** Conversations with a send in progress. Each sends in order, independently of the others. */
  private readonly sending = new Set<ConversationId>();
  private tabs?: BroadcastChannel;

  constructor(
    private readonly storage: Storage,
    private readonly connection: Connection,
    private readonly host: Key,
    private readonly overview: Overview,
  ) {}

  /** Returns a function that stops it. */
  start(): () => void {
    const tabs = new BroadcastChannel("daymark.outbox");
    this.tabs = tabs;
    tabs.onmessage = () => this.storage.attempt(this.load());
    const unsubscribe = this.connection.state.subscribe(() => this.flush());
    const sweep = setInterval(() => this.flush(), SWEEP_EVERY);
    this.flush();
    return () => {
      this.tabs = undefined;
      tabs.close();
      unsubscribe();
      clearInterval(sweep);
    };
  }

  /** Resolves once the message is stored durably. */
  async add(
    conversation: ConversationId,
    draft: Draft,
    { now = false, fromDraft = false, behind }: Options = {},
  ): Promise<void> {
    const message = {
      ...draft,
      id: uuid(),
      host: this.host,
      conversation,
      epoch: this.epoch,
      paired: this.paired,
      now,
      behind,
    };
    await addOutgoing(this.storage, { ...message, tried: false, uploaded: [], held: null }, fromDraft);
    this.tabs?.postMessage(null);
    this.flush();
  }

  /** Sends a held message at the user's request. It keeps its id, in case the host already has it. */
  async release({ place }: Outgoing): Promise<void> {
    await this.revise(place, (saved) => ({
      ...saved,
      epoch: this.epoch,
      paired: this.paired,
      uploaded: [],
      held: null,
      behind: undefined,
    }));
    this.flush();
  }

  /** Removes the message but keeps its files. Returns false if the host may already have the message. */
  async takeBack({ place }: Outgoing): Promise<boolean> {
    const was = await this.revise(place, (saved) => (canTakeBack(saved) ? null : saved));
    return was !== undefined && canTakeBack(was);
  }

  private get epoch(): string {
    return this.connection.state.getState().welcome?.epoch ?? "";
  }

  private get paired() {
    return this.connection.state.getState().welcome?.paired;
  }

  private async load(): Promise<Outgoing[]> {
    const messages = await listOutgoing(this.storage, this.host);
    if (messages.length || this.messages.getState().length) this.messages.setState(messages, true);
    return messages;
  }

  private async revise(place: number, revise: (saved: Outgoing) => Outgoing | null) {
    const was = await reviseOutgoing(this.storage, place, revise);
    this.tabs?.postMessage(null);
    await this.load();
    return was;
  }

  /** Sends every message that is ready. */
  flush(): void {
    const drainAll = async () => Promise.all((await this.load()).map(({ conversation }) => this.drain(conversation)));
    this.storage.attempt(drainAll());
  }

  private async drain(conversation: ConversationId): Promise<void> {
    if (this.sending.has(conversation)) return;
    this.sending.add(conversation);
    try {
      // Messages still behind a hold. They are checked again after each delivery, so that none is overtaken.
      const waiting = new Set<number>();
      const isDue = (it: Outgoing) => !it.held || (isBehindHold(it) && !waiting.has(it.place));
      for (let failed: Link | undefined; ;) {
        const next = (await this.load()).find((it) => it.conversation === conversation && isDue(it));
        const { link } = this.connection.state.getState();
        if (!next || !link || link === failed) return;
        if (!(await this.deliverOrHold(link, this.epoch, next))) failed = link;
        else if (this.messages.getState().some(({ place }) => place === next.place)) waiting.add(next.place);
        else waiting.clear();
      }
    } finally {
      this.sending.delete(conversation);
    }
  }

  /** Delivers or holds one message. Returns false if the outcome is unknown. */
  private async deliverOrHold(link: Link, epoch: string, message: Outgoing): Promise<boolean> {
    const { place, epoch: written } = message;
    const hold = (code: string, message = "") => this.revise(place, (saved) => ({ ...saved, held: { code, message } }));
    try {
      if (written !== epoch) await hold("epoch");
      // The device was revoked and paired again, so the message's author may not have been authorised.
      else if (predatesPairing(message, this.paired)) await hold("access");
      else if (!(await this.followsHold(link, message))) await this.deliver(link, place);
      else if (!message.held) await hold("behind");
    } catch (error) {
      if (isUncertain(error)) return false;
      if (error instanceof Refusal) await hold(error.code, error.message);
      else if (error instanceof StorageError) await hold("file");
      else throw error;
    }
    return true;
  }

  /** Whether to wait behind a held message. The host would run this one first, against the user's order. */
  private async followsHold(link: Link, { id, conversation, behind, tried }: Outgoing): Promise<boolean> {
    const stateOf = async (message: MessageId) =>
      (await call(link, { method: "chat.message", params: { conversation, message } })).state;
    if (!behind || (await stateOf(behind)) !== "blocked") return false;
    return !tried || (await stateOf(id)) === "unknown";
  }

  private async deliver(link: Link, place: number): Promise<void> {
    const message = await this.revise(place, (saved) => ({
      ...saved,
      tried: true,
      held: isBehindHold(saved) ? null : saved.held,
    }));
    if (!message || (message.held && !isBehindHold(message))) return;
    const { id, conversation, text, attachments, now } = message;
    const status =
      message.tried && (await call(link, { method: "chat.message", params: { conversation, message: id } }));
    if (!status || status.state === "unknown") {
      for (const file of attachments.filter((it) => !message.uploaded.includes(it.id))) {
        const data = base64.encode(await loadFile(this.storage, file.id));
        const params = { conversation, name: file.name, mime: file.mime, data };
        await call(link, { method: "attachment.put", id: file.id, params });
        await this.revise(place, (saved) => ({ ...saved, uploaded: [...saved.uploaded, file.id] }));
      }
      const workspace = this.overview.state.getState().conversations?.find((it) => it.id === conversation)?.workspace;
      const mentions = workspace ? await withTypedMentions(link, workspace, message) : message.mentions;
      const params = { conversation, text, mentions, now, attachments: attachments.map((file) => file.id) };
      await call(link, { method: "chat.send", id, params });
    }
    await this.revise(place, () => null);
    await dropFiles(this.storage, attachments);
  }
}
