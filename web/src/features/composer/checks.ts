// Checks a message against the host's limits while it is still in the composer.

import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import { MAX_ATTACHMENT, MAX_ATTACHMENTS, MAX_MENTIONS, MAX_PROMPT } from "../../core/protocol/limits";
import { byteLength } from "../../core/protocol/utf8";
import type { Draft } from "../../core/storage/shapes";
import type { DraftEditor } from "../../core/sync/draft";
import { mentionsIn } from "../../core/sync/mentions";
import { hasMissedTime } from "../../core/sync/outgoing";
import { LocalRefusal } from "../../core/tunnel/failure";
import { isPhoto, scaleDown } from "./photos";

const tooLarge = (sentence: string) => new LocalRefusal("too_large", sentence);

export function checkSendable(draft: Draft): void {
  if (hasMissedTime(draft)) throw new LocalRefusal("bad_request", t("later.passed"));
  const bytes = byteLength(draft.text);
  if (bytes > MAX_PROMPT) throw tooLarge(t("composer.tooLong", { size: size(bytes) }));
  if (draft.attachments.length > MAX_ATTACHMENTS) throw tooLarge(t("composer.tooManyFiles"));
  if (mentionsIn(draft).length > MAX_MENTIONS) throw tooLarge(t("composer.tooManyMentions"));
}

const fileTooLarge = (file: File) => tooLarge(t("composer.fileTooLarge", { name: file.name, size: size(file.size) }));

async function scaleToFit(photo: File): Promise<File | undefined> {
  const scaled = await scaleDown(photo);
  if ((scaled ?? photo).size > MAX_ATTACHMENT) throw fileTooLarge(photo);
  return scaled;
}

/** Attaches every file that fits, and then reports the first that did not. */
export async function attachAll(editor: DraftEditor, files: File[]): Promise<void> {
  const fitting = files.filter((it) => it.size <= MAX_ATTACHMENT || isPhoto(it));
  const room = Math.max(0, MAX_ATTACHMENTS - editor.draft.getState().attachments.length);
  await Promise.all(fitting.slice(0, room).map((it) => editor.attach(it, isPhoto(it) ? scaleToFit(it) : undefined)));
  if (fitting.length > room) throw tooLarge(t("composer.tooManyFiles"));
  const large = files.find((it) => !fitting.includes(it));
  if (large) throw fileTooLarge(large);
}
