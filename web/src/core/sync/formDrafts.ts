// Keeps text typed for an ask or a queued message. If the ask or message goes, the text moves to the composer.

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
  /** The drafts, by the id of their ask or message. */
  readonly all = createStore<ReadonlyMap<string, FormDraft>>(() => new Map());
  private readonly writer = uuid();

  constructor(private readonly host: HostParts) {}

  /** Returns a function that stops it. */
  start(): () => void {
    const { key, storage, overview } = this.host;
    const stops = [
      onDraftChange(key, ({ writer, form }) => form && writer !== this.writer && storage.attempt(this.reload(form))),
      // Only a fresh list from the host can show that an ask is gone.
      overview.state.subscribe((now, before) => now.asks !== before.asks && this.resolveClosedAsks()),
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

  /** Answers an ask. The draft stays until the ask is gone and the host confirms that this answer closed it. */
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
    this.resolveClosedAsks();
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

  private resolveClosedAsks(): void {
    const { asks } = this.host.overview.state.getState();
    for (const draft of this.all.getState().values()) {
      const gone = draft.kind !== "queued" && asks?.every(({ id }) => id !== draft.id);
      if (gone) this.host.storage.attempt(this.resolveClosedAsk(draft));
    }
  }

  /** Changes are idempotent, so repeating the answer reveals whether it was the one that closed the ask. */
  private async resolveClosedAsk(draft: FormDraft): Promise<void> {
    const { link } = this.host.connection.state.getState();
    if (!link) return;
    if (!draft.answer) return this.moveToComposer(draft);
    try {
      await call(link, { method: "ask.answer", ...draft.answer });
    } catch (error) {
      // If the outcome is unknown, the next link brings a new list of asks, which triggers a retry.
      if (!isUncertain(error)) await this.moveToComposer(draft);
      return;
    }
    await this.write(draft.id);
  }
}
