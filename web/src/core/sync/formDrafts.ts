// Keeps what is typed for an ask or a queued message, and moves it to the composer once that is gone.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { AskAnswer, ConversationId, Key } from "../protocol/types";
import type { Storage } from "../storage/database";
import { listFormDrafts, loadFormDraft, moveToComposer, saveFormDraft } from "../storage/formDrafts";
import type { FormDraft } from "../storage/shapes";
import { call, change } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { isUncertain } from "../tunnel/failure";
import { announce, onDraftChange } from "./draftChanges";
import type { Overview } from "./overview";

/** The parts of a `Host` that form drafts use. */
interface HostParts {
  readonly key: Key;
  readonly storage: Storage;
  readonly connection: Connection;
  readonly overview: Overview;
}

export class FormDrafts {
  /** By the id of the ask or the message. */
  readonly all = createStore<ReadonlyMap<string, FormDraft>>(() => new Map());
  private readonly writer = uuid();

  constructor(private readonly host: HostParts) {}

  /** Returns what stops it. */
  start(): () => void {
    const { key, storage, overview } = this.host;
    const stops = [
      onDraftChange(key, ({ writer, form }) => form && writer !== this.writer && storage.attempt(this.reload(form))),
      // Only a list that has just come from the host can say that an ask is gone.
      overview.state.subscribe((now, before) => now.asks !== before.asks && this.settleAsks()),
    ];
    storage.attempt(this.load());
    return () => stops.forEach((stop) => stop());
  }

  save(draft: FormDraft): void {
    this.host.storage.attempt(this.write(draft.id, draft));
  }

  discard(id: string): void {
    this.host.storage.attempt(this.write(id));
  }

  of(conversation: ConversationId): FormDraft[] {
    return [...this.all.getState().values()].filter((draft) => draft.conversation === conversation);
  }

  /** Answers an ask. Its draft stays until the ask is gone and the host has said that this answer was the one. */
  async answer(params: AskAnswer): Promise<void> {
    const draft = this.all.getState().get(params.ask);
    const id = uuid();
    if (draft) this.save({ ...draft, answer: { id, params } });
    await change(this.host.connection, "ask.answer", params, id);
  }

  async moveToComposer({ id, conversation, text, untouched }: FormDraft): Promise<void> {
    const { storage, key } = this.host;
    if (untouched || !text.trim()) return this.write(id);
    if (await moveToComposer(storage, key, id)) {
      announce({ host: key, writer: this.writer, form: id, composer: conversation });
    }
    this.show(id);
  }

  private async load(): Promise<void> {
    const saved = await listFormDrafts(this.host.storage, this.host.key);
    this.all.setState(new Map([...saved.map((draft) => [draft.id, draft] as const), ...this.all.getState()]), true);
    this.settleAsks();
  }

  private async reload(id: string): Promise<void> {
    const before = this.all.getState().get(id);
    const saved = await loadFormDraft(this.host.storage, this.host.key, id);
    if (this.all.getState().get(id) === before) this.show(id, saved);
  }

  private show(id: string, draft?: FormDraft): void {
    const all = new Map(this.all.getState());
    if (draft) all.set(id, draft);
    else all.delete(id);
    this.all.setState(all, true);
  }

  private async write(id: string, draft?: FormDraft): Promise<void> {
    const { storage, key } = this.host;
    this.show(id, draft);
    await saveFormDraft(storage, key, id, draft);
    announce({ host: key, writer: this.writer, form: id });
  }

  private settleAsks(): void {
    const { asks } = this.host.overview.state.getState();
    for (const draft of this.all.getState().values()) {
      const gone = draft.kind !== "queued" && asks?.every(({ id }) => id !== draft.id);
      if (gone) this.host.storage.attempt(this.settle(draft));
    }
  }

  /** Repeating a change's id returns its first result, which tells whether this device's answer closed the ask. */
  private async settle(draft: FormDraft): Promise<void> {
    const { link } = this.host.connection.state.getState();
    if (!link) return;
    if (!draft.answer) return this.moveToComposer(draft);
    try {
      await call(link, { method: "ask.answer", ...draft.answer });
    } catch (error) {
      // The next link brings a new list of asks, and so another try.
      if (!isUncertain(error)) await this.moveToComposer(draft);
      return;
    }
    await this.write(draft.id);
  }
}
