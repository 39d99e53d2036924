// The draft of one conversation's next message. It is saved on every change, and synchronised across tabs.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { Attachment, ConversationId, MessageId } from "../protocol/types";
import { BLANK, dropFiles, isBlank, joined, loadDraft, saveDraft, saveFile } from "../storage/drafts";
import type { Draft } from "../storage/shapes";
import { announce, onDraftChange } from "./draftChanges";
import type { Host } from "./host";
import { mentionsIn } from "./mentions";

/** Returns what a write overwrote by accident: the part of `replaced` in neither `expected` nor `written`. */
function overwritten(replaced: Draft, expected: Draft, written: Draft): Draft {
  const added = replaced.text.startsWith(expected.text)
    ? replaced.text.slice(expected.text.length).trim()
    : replaced.text;
  const known = new Set([...expected.attachments, ...written.attachments].map(({ id }) => id));
  return {
    text: written.text.includes(added) ? "" : added,
    mentions: replaced.mentions,
    attachments: replaced.attachments.filter(({ id }) => !known.has(id)),
  };
}

export class DraftEditor {
  readonly draft = createStore(() => BLANK);
  private readonly writer = uuid();
  /** The stored draft, as this editor last read or wrote it. Nothing is saved until it has been read. */
  private stored?: Draft;
  private writes = 0;
  /** Messages on their way from the text field to the outbox. The stored draft keeps them until they arrive. */
  private submitting: Draft[] = [];
  private lastSend: Promise<unknown> = Promise.resolve();
  /** Attachments whose bytes are still being read and stored. */
  private readonly attaching = new Map<string, Promise<void>>();

  constructor(
    private readonly host: Pick<Host, "key" | "storage" | "outbox">,
    private readonly conversation: ConversationId,
  ) {}

  /** Loads the draft, and follows other tabs' changes to it. Returns a function that stops following. */
  start(): () => void {
    const load = () => this.host.storage.attempt(this.load());
    load();
    return onDraftChange(this.host.key, ({ writer, composer }) => {
      if (writer !== this.writer && composer === this.conversation) load();
    });
  }

  async load(): Promise<void> {
    const { writes } = this;
    const saved = await loadDraft(this.host.storage, this.host.key, this.conversation);
    // If this editor has written meanwhile, that write merges in whatever it replaced.
    if (!saved || this.submitting.length || writes !== this.writes) return;
    const typedMeanwhile = this.stored ? BLANK : this.draft.getState();
    this.stored = saved;
    if (typedMeanwhile === BLANK) this.draft.setState(saved, true);
    else this.edit(joined(saved, typedMeanwhile));
  }

  edit(change: Partial<Draft>): void {
    this.draft.setState(change);
    this.host.storage.attempt(this.save());
  }

  /** Puts a message back, ahead of whatever has been typed since. */
  restore(message: Draft): void {
    this.edit(joined(message, this.draft.getState()));
  }

  /** Adds the file to the draft at once, so that a message sent while the file is being read includes it. */
  async attach(file: File): Promise<void> {
    const attachment = { id: uuid(), name: file.name, mime: file.type || "application/octet-stream", size: file.size };
    const storing = file.arrayBuffer().then((bytes) => saveFile(this.host.storage, attachment.id, bytes));
    this.attaching.set(attachment.id, storing);
    this.edit({ attachments: [...this.draft.getState().attachments, attachment] });
    try {
      await storing;
      this.attaching.delete(attachment.id);
    } catch (error) {
      // A send that waits for this file fails too. Let it restore its message before detaching the file.
      await this.lastSend;
      this.detach(attachment);
      throw error;
    }
  }

  detach(attachment: Attachment): void {
    this.edit({ attachments: this.draft.getState().attachments.filter(({ id }) => id !== attachment.id) });
    this.dropFiles([attachment]);
  }

  discard(): void {
    this.dropFiles(this.draft.getState().attachments);
    this.edit(BLANK);
  }

  /**
   * Clears the field at once, so that a second Enter sends nothing, and restores it if saving fails.
   * `behind` is the queued message that this one is meant to follow.
   */
  send(now: boolean, behind?: MessageId): Promise<void> {
    const draft = this.draft.getState();
    this.draft.setState(BLANK, true);
    this.submitting.push(draft);
    const sending = this.lastSend.then(() => this.moveToOutbox(draft, { now, behind }));
    this.lastSend = sending.catch(() => undefined);
    return sending;
  }

  private async moveToOutbox(draft: Draft, options: { now: boolean; behind?: MessageId }): Promise<void> {
    const { stored } = this;
    try {
      await Promise.all(draft.attachments.flatMap(({ id }) => this.attaching.get(id) ?? []));
      const message = { ...draft, mentions: mentionsIn(draft) };
      await this.host.outbox.add(this.conversation, message, { ...options, fromDraft: stored !== undefined });
      if (this.stored?.text === draft.text) this.stored = BLANK;
    } catch (error) {
      this.draft.setState(joined(draft, this.draft.getState()));
      throw error;
    } finally {
      this.submitting = this.submitting.filter((it) => it !== draft);
      this.host.storage.attempt(this.stored ? this.save() : this.load());
    }
  }

  private async save(): Promise<void> {
    const { storage, key } = this.host;
    const expected = this.stored;
    if (!expected) return;
    const draft = this.submitting.reduceRight((rest, message) => joined(message, rest), this.draft.getState());
    this.stored = draft;
    this.writes++;
    const replaced = await saveDraft(storage, key, this.conversation, draft).catch((error: unknown) => {
      if (this.stored === draft) this.stored = expected;
      throw error;
    });
    announce({ host: key, writer: this.writer, composer: this.conversation });
    // A suspended tab can write before it receives another tab's change. In that case, keep both texts.
    const unseen = overwritten(replaced, expected, draft);
    if (!isBlank(unseen)) this.restore(unseen);
  }

  private dropFiles(files: Attachment[]): void {
    const stored = Promise.allSettled(files.flatMap(({ id }) => this.attaching.get(id) ?? []));
    this.host.storage.attempt(stored.then(() => dropFiles(this.host.storage, files)));
    for (const { id } of files) this.attaching.delete(id);
  }
}
