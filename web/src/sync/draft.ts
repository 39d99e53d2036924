// The message being written in one conversation, saved as it changes.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { Attachment, ConversationId } from "../protocol/types";
import { BLANK, dropFiles, loadDraft, saveDraft, saveFile } from "../storage/drafts";
import type { Draft } from "../storage/shapes";
import type { Host } from "./host";

/** A mention lasts for as long as its name is in the text. */
export const mentionsIn = ({ text, mentions }: Draft) => mentions.filter((path) => text.includes(`@${path}`));

function joined(first: Draft, second: Draft): Draft {
  return {
    text: [first.text, second.text].filter(Boolean).join("\n\n"),
    mentions: [...new Set([...first.mentions, ...second.mentions])],
    attachments: [...first.attachments, ...second.attachments],
  };
}

export class DraftEditor {
  readonly draft = createStore(() => BLANK);
  /** Not until the saved draft has been read, and never if it could not be. */
  private saves = false;

  constructor(
    private readonly host: Pick<Host, "key" | "storage" | "outbox">,
    private readonly conversation: ConversationId,
  ) {}

  async load(): Promise<void> {
    const saved = await loadDraft(this.host.storage, this.host.key, this.conversation);
    if (!saved) return;
    const typedMeanwhile = this.draft.getState();
    this.saves = true;
    if (typedMeanwhile === BLANK) this.draft.setState(saved, true);
    else this.edit(joined(saved, typedMeanwhile));
  }

  edit(change: Partial<Draft>): void {
    const { storage, key } = this.host;
    this.draft.setState(change);
    if (this.saves) storage.attempt(saveDraft(storage, key, this.conversation, this.draft.getState()));
  }

  /** Puts a message back, ahead of whatever has been typed since. */
  restore(message: Draft): void {
    this.edit(joined(message, this.draft.getState()));
  }

  async attach(file: File): Promise<void> {
    const attachment = { id: uuid(), name: file.name, mime: file.type || "application/octet-stream", size: file.size };
    await saveFile(this.host.storage, attachment.id, await file.arrayBuffer());
    this.edit({ attachments: [...this.draft.getState().attachments, attachment] });
  }

  detach(attachment: Attachment): void {
    this.edit({ attachments: this.draft.getState().attachments.filter(({ id }) => id !== attachment.id) });
    this.host.storage.attempt(dropFiles(this.host.storage, [attachment]));
  }

  discard(): void {
    this.host.storage.attempt(dropFiles(this.host.storage, this.draft.getState().attachments));
    this.edit(BLANK);
  }

  /** The field empties at once, so that a second Enter finds nothing, and fills again if saving fails. */
  async send(now: boolean): Promise<void> {
    const draft = this.draft.getState();
    this.draft.setState(BLANK, true);
    try {
      await this.host.outbox.add(
        this.conversation,
        { ...draft, mentions: mentionsIn(draft) },
        { now, fromDraft: this.saves },
      );
    } catch (error) {
      this.restore(draft);
      throw error;
    }
  }
}
