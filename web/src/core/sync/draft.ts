// The draft of one conversation's next message. It is saved on every change, and synchronised across tabs.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import { MAX_ATTACHMENT } from "../protocol/limits";
import type { ConversationId, MessageId } from "../protocol/types";
import { BLANK, dropFiles, isBlank, joined, loadDraft, saveDraft, saveFile } from "../storage/drafts";
import type { ChosenFile, Draft, Start } from "../storage/shapes";
import { announce, onDraftChange } from "./draftChanges";
import type { Host } from "./host";
import { mentionsIn } from "./mentions";
import type { SendOptions } from "./outgoing";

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
    at: replaced.at === expected.at ? undefined : replaced.at,
  };
}

const describe = ({ name, type, size }: File) => ({ id: uuid(), name, mime: type || "application/octet-stream", size });

export class DraftEditor {
  readonly draft = createStore(() => BLANK);
  private readonly writer = uuid();
  /** The stored draft, as this editor last read or wrote it. Nothing is saved until it has been read. */
  private stored?: Draft;
  private writes = 0;
  /** Messages on their way from the text field to the outbox. The stored draft keeps them until they arrive. */
  private submitting: Draft[] = [];
  private lastSend: Promise<unknown> = Promise.resolve();
  /** Attachments that are still being scaled and stored. Each resolves to what takes its place in the draft. */
  private readonly attaching = new Map<string, Promise<ChosenFile>>();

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
    // Resume the uploads of a page that was closed. Later changes come from a tab that uploads its own.
    if (!this.stored) this.host.outbox.uploads.begin(this.conversation, saved.attachments);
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
    this.host.outbox.uploads.begin(this.conversation, message.attachments);
  }

  /**
   * Adds the file to the draft at once, so that a message sent while the file is being read includes it.
   * `scaling` gives a smaller version of a photo, if there is one, to send in its place.
   */
  async attach(file: File, scaling?: Promise<File | undefined>): Promise<void> {
    const attachment = describe(file);
    const storing = this.store(attachment, file, scaling);
    this.attaching.set(attachment.id, storing);
    this.edit({ attachments: [...this.draft.getState().attachments, attachment] });
    try {
      this.replace(attachment, await storing);
      this.attaching.delete(attachment.id);
    } catch (error) {
      // A send that waits for this file fails too. Let it restore its message before detaching the file.
      await this.lastSend;
      this.detach(attachment);
      throw error;
    }
  }

  /** Resolves once every file that is being attached has its final form in the draft. */
  async whenAttached(): Promise<void> {
    await Promise.allSettled(this.attaching.values());
  }

  /** Switches a photo between its scaled version and its original. */
  swap(photo: ChosenFile): void {
    const { other, scaled, ...chosen } = photo;
    if (!other) return;
    this.host.outbox.uploads.discard(this.conversation, [photo]);
    this.replace(photo, { ...other, scaled: !scaled, other: chosen });
  }

  detach(attachment: ChosenFile): void {
    this.edit({ attachments: this.draft.getState().attachments.filter(({ id }) => id !== attachment.id) });
    this.dropFiles([attachment]);
  }

  discard(): void {
    this.dropFiles(this.draft.getState().attachments);
    this.edit({ ...BLANK, at: undefined });
  }

  /**
   * Clears the field at once, so that a second Enter sends nothing, and restores it if saving fails.
   * `behind` is the queued message that this one is meant to follow, and `at` replaces the draft's own time.
   */
  send(now: boolean, behind?: MessageId, at?: string): Promise<void> {
    if (now || at) this.draft.setState({ at });
    return this.submit(this.conversation, { now, behind });
  }

  /** Like `send`, for the first prompt of a conversation that is yet to be created. Returns that one's id. */
  async sendFirst(start: Start): Promise<ConversationId> {
    const conversation = uuid();
    await this.submit(conversation, { start });
    return conversation;
  }

  private submit(to: ConversationId, options: SendOptions): Promise<void> {
    const draft = this.draft.getState();
    this.draft.setState(BLANK, true);
    this.submitting.push(draft);
    const files = Promise.allSettled(draft.attachments.map((file) => this.whenStored(file)));
    const sending = this.lastSend.then(async () => this.moveToOutbox(draft, await files, to, options));
    this.lastSend = sending.catch(() => undefined);
    return sending;
  }

  private async store(attachment: ChosenFile, file: File, scaling?: Promise<File | undefined>): Promise<ChosenFile> {
    const save = async (described: ChosenFile, content: File) => {
      await saveFile(this.host.storage, described.id, await content.arrayBuffer());
      return described;
    };
    // The original is stored first, so that a reload during the scaling leaves a whole attachment.
    const fits = file.size <= MAX_ATTACHMENT;
    const [other, smaller] = await Promise.all([fits ? save(attachment, file) : undefined, scaling]);
    return smaller ? save({ ...describe(smaller), scaled: true, other }, smaller) : attachment;
  }

  private whenStored(file: ChosenFile): Promise<ChosenFile> {
    return this.attaching.get(file.id) ?? Promise.resolve(file);
  }

  /** Puts a stored file in the place of `old`, if that is still in the draft, and starts its upload. */
  private replace(old: ChosenFile, file: ChosenFile): void {
    const { attachments } = this.draft.getState();
    if (!attachments.some(({ id }) => id === old.id)) return;
    if (file !== old) this.edit({ attachments: attachments.map((it) => (it.id === old.id ? file : it)) });
    this.host.outbox.uploads.begin(this.conversation, [file]);
  }

  private async moveToOutbox(
    draft: Draft,
    files: PromiseSettledResult<ChosenFile>[],
    to: ConversationId,
    options: SendOptions,
  ): Promise<void> {
    const { stored } = this;
    const attachments = files.flatMap((file) => (file.status === "fulfilled" ? [file.value] : []));
    try {
      for (const file of files) if (file.status === "rejected") throw file.reason;
      const message = { ...draft, attachments, mentions: mentionsIn(draft) };
      await this.host.outbox.add(to, message, { ...options, fromDraft: stored !== undefined });
      if (this.stored?.text === draft.text) this.stored = BLANK;
    } catch (error) {
      this.draft.setState(joined({ ...draft, attachments }, this.draft.getState()));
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

  private dropFiles(files: ChosenFile[]): void {
    const { storage, outbox } = this.host;
    outbox.uploads.discard(this.conversation, files);
    const stored = Promise.all(files.map((file) => this.whenStored(file).catch(() => file)));
    storage.attempt(stored.then((all) => dropFiles(storage, all)));
    for (const { id } of files) this.attaching.delete(id);
  }
}
