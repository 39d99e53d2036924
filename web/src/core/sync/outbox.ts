// Sends each message exactly once. A message is stored before it is sent, and before a retry the outbox asks
// the host whether it already has the message.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { ConversationId, Key } from "../protocol/types";
import { StorageError, type Storage } from "../storage/database";
import { dropFiles } from "../storage/drafts";
import { addOutgoing, listOutgoing, reviseOutgoing } from "../storage/outbox";
import type { Draft, Outgoing } from "../storage/shapes";
import { call, spooledName } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { ConnectionLost, isRefusal, isUncertain, Refusal } from "../tunnel/failure";
import type { Link } from "../tunnel/link";
import { withTypedMentions } from "./mentions";
import {
  followsHold,
  hasMissedTime,
  isBehindHold,
  isInterrupted,
  isOnItsWay,
  predatesPairing,
  writtenSinceEdit,
  type SendOptions,
} from "./outgoing";
import type { Overview } from "./overview";
import { isFirstPrompt, takeStartStep } from "./starting";
import { Uploads } from "./uploads";

/** How often to retry messages left by a closed tab, or by a send whose outcome was unknown. */
const SWEEP_EVERY = 5_000;

export class Outbox {
  readonly uploads: Uploads;
  readonly messages = createStore<Outgoing[]>(() => []);
  /** Conversations with a send in progress. Each sends in order, independently of the others. */
  private readonly sending = new Map<ConversationId, { message: Outgoing; stop: AbortController } | undefined>();
  private tabs?: BroadcastChannel;

  constructor(
    private readonly storage: Storage,
    private readonly connection: Connection,
    private readonly host: Key,
    private readonly overview: Overview,
  ) {
    this.uploads = new Uploads(storage, connection);
  }

  /** Returns a function that stops it. */
  start(): () => void {
    const tabs = new BroadcastChannel("daymark.outbox");
    this.tabs = tabs;
    tabs.onmessage = () => this.storage.attempt(this.load());
    const unsubscribe = this.connection.state.subscribe(() => this.flush());
    const sweep = setInterval(() => this.flush(), SWEEP_EVERY);
    const stopUploads = this.uploads.start();
    this.flush();
    return () => {
      stopUploads();
      this.tabs = undefined;
      tabs.close();
      unsubscribe();
      clearInterval(sweep);
    };
  }

  /** Resolves once the message is stored durably. */
  async add(conversation: ConversationId, draft: Draft, options: SendOptions = {}): Promise<void> {
    const { now = false, fromDraft = false, comments, ...rest } = options;
    const { host, epoch, paired } = this;
    const message = { ...draft, ...rest, id: uuid(), host, conversation, epoch, paired, now: draft.at ? null : now };
    await addOutgoing(this.storage, { ...message, tried: false, uploaded: [], held: null }, fromDraft, comments);
    this.tabs?.postMessage(null);
    this.flush();
  }

  /** Sends a held message at the user's request. It keeps its id, in case the host already has it. */
  async release({ place, attachments }: Outgoing): Promise<void> {
    this.uploads.forget(attachments);
    await this.revise(place, (saved) => ({
      ...saved,
      epoch: this.epoch,
      paired: this.paired,
      uploaded: [],
      held: null,
      behind: undefined,
      at: hasMissedTime(saved) ? undefined : saved.at,
    }));
    this.flush();
  }

  /** Sends a message before those that were written earlier, such as one with a slow upload. */
  async sendAhead({ place }: Outgoing): Promise<void> {
    await this.revise(place, (saved) => ({ ...saved, ahead: Date.now() }));
    this.flush();
  }

  /**
   * Cancels a message, and leaves its files to the caller. If the host may have the message, it stays listed
   * until the host has withdrawn it. Returns false if it was already sent or cancelled.
   */
  async takeBack({ place }: Outgoing, toEdit = true): Promise<boolean> {
    const edited = toEdit ? Date.now() : undefined;
    const cancel = (saved: Outgoing) =>
      isOnItsWay(saved) ? { ...saved, withdrawn: true, edited, attachments: [] } : null;
    const was = await this.revise(place, cancel, toEdit);
    if (was && !isOnItsWay(was)) this.uploads.discardText(was);
    this.flush();
    return was !== undefined && !was.withdrawn;
  }

  /** Like `takeBack`, and removes the message's files too. */
  async discard(message: Outgoing): Promise<boolean> {
    if (!(await this.takeBack(message, false))) return false;
    this.uploads.discard(message.conversation, message.attachments);
    await dropFiles(this.storage, message.attachments);
    return true;
  }

  private get epoch(): string {
    return this.connection.state.getState().welcome?.epoch ?? "";
  }

  private get paired() {
    return this.connection.state.getState().welcome?.paired;
  }

  /** Reads the stored messages again. */
  async load(): Promise<Outgoing[]> {
    const messages = await listOutgoing(this.storage, this.host);
    if (messages.length || this.messages.getState().length) this.messages.setState(messages, true);
    for (const attempt of this.sending.values())
      if (attempt && isInterrupted(attempt.message, messages)) attempt.stop.abort();
    return messages;
  }

  private async revise(place: number, revise: (saved: Outgoing) => Outgoing | null, toDraft = false) {
    const was = await reviseOutgoing(this.storage, place, revise, toDraft);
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
    this.sending.set(conversation, undefined);
    try {
      // Messages still behind a hold. They are checked again after each delivery, so that none is overtaken.
      const waiting = new Set<number>();
      const isDue = (it: Outgoing) => !it.held || (isBehindHold(it) && !waiting.has(it.place));
      for (let failed: Link | undefined; ;) {
        const next = (await this.load()).find((it) => it.conversation === conversation && isDue(it));
        const { link } = this.connection.state.getState();
        if (!next || !link || link === failed) return;
        const stop = new AbortController();
        this.sending.set(conversation, { message: next, stop });
        if (!(await this.deliverOrHold(link, this.epoch, next, stop.signal)))
          failed = stop.signal.aborted ? undefined : link;
        else if (this.messages.getState().some(({ place }) => place === next.place)) waiting.add(next.place);
        else waiting.clear();
      }
    } finally {
      this.sending.delete(conversation);
    }
  }

  /** Delivers or holds one message. Returns false if the outcome is unknown. */
  private async deliverOrHold(link: Link, epoch: string, message: Outgoing, signal: AbortSignal): Promise<boolean> {
    const { place, epoch: written } = message;
    const hold = (code: string, message = "") => this.revise(place, (saved) => ({ ...saved, held: { code, message } }));
    try {
      if (written !== epoch) await hold("epoch");
      // The device was revoked and paired again, so the message's author may not have been authorised.
      else if (predatesPairing(message, this.paired)) await hold("access");
      else if (message.withdrawn) await this.withdraw(link, message);
      else if (isFirstPrompt(message)) await this.revise(place, await takeStartStep(link, message, signal));
      else if (!(await followsHold(link, message))) await this.deliver(link, message, signal);
      else if (!message.held) await hold("behind");
    } catch (error) {
      if (signal.aborted || isUncertain(error)) return false;
      if (error instanceof Refusal) await hold(error.code, error.message);
      else if (error instanceof StorageError) await hold("file");
      else throw error;
    }
    return true;
  }

  private async withdraw(link: Link, withdrawn: Outgoing): Promise<void> {
    const { id: message, conversation, place } = withdrawn;
    const request = { method: "chat.withdraw", id: uuid(), params: { conversation, message } } as const;
    const state = await call(link, request).finally(() => this.uploads.discardText(withdrawn));
    // The agent must not run both versions of a message, unless the user says so.
    for (const later of state === "started" ? writtenSinceEdit(withdrawn, await this.load()) : [])
      await this.revise(later.place, (saved) => ({ ...saved, held: { code: "repeat", message: "" } }));
    await this.revise(place, (saved) =>
      state === "started" ? { ...saved, held: { code: "late", message: "" } } : null,
    );
  }

  private async deliver(link: Link, message: Outgoing, signal: AbortSignal): Promise<void> {
    const { id, conversation, place, attachments, tried } = message;
    if (message.held) await this.revise(place, (saved) => (isBehindHold(saved) ? { ...saved, held: null } : saved));
    const status = tried && (await call(link, { method: "chat.message", params: { conversation, message: id } }));
    if (!status || status.state === "unknown") {
      const sent = await this.send(link, message, message.uploaded, signal).catch((error: unknown) => {
        if (!isRefusal(error, "not_found") || !attachments.length) throw error;
        // An attachment has expired on the host since it was uploaded.
        this.uploads.forget(attachments);
        return this.send(link, message, [], signal);
      });
      if (!sent) return;
    }
    const was = await this.revise(place, (saved) => (saved.withdrawn ? saved : null));
    this.uploads.forget(was?.attachments ?? []);
    await dropFiles(this.storage, was?.attachments ?? []);
  }

  /** Returns false if the message was cancelled or held before it could go. */
  private async send(link: Link, message: Outgoing, uploaded: string[], signal: AbortSignal): Promise<boolean> {
    const { id, conversation, place, text, attachments, now, at } = message;
    await this.uploads.finish(
      conversation,
      attachments.filter((file) => !uploaded.includes(file.id)),
      signal,
    );
    const workspace = await this.overview.workspaceOf(conversation, link);
    const mentions = workspace ? await withTypedMentions(link, workspace, message) : message.mentions;
    const params = { conversation, text, mentions, now, at, attachments: attachments.map((file) => file.id) };
    const spooled = await spooledName(params, signal);
    // An upload can outlast its link, and the next link must be checked from the start.
    if (link !== this.connection.state.getState().link) throw new ConnectionLost("disconnected");
    const was = await this.revise(place, (saved) => (saved.held ? saved : { ...saved, tried: true, spooled }));
    if (!was || was.held || was.withdrawn) return false;
    await call(link, { method: "chat.send", id, params }, signal);
    return true;
  }
}
