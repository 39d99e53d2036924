// How a message box reads the Enter key and a paste.

import type { ClipboardEvent, KeyboardEvent } from "react";

/** Without a physical keyboard, Enter inserts a new line and the field does not take the focus by itself. */
export const hasKeyboard = () => matchMedia("(pointer: fine)").matches;

/** Safari ends a composition before the Enter that confirms it, and marks that Enter only with key code 229. */
// eslint-disable-next-line @typescript-eslint/no-deprecated
export const isComposing = (event: KeyboardEvent) => event.nativeEvent.isComposing || event.keyCode === 229;

export const isSendKey = ({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent) =>
  key === "Enter" && !shiftKey && (ctrlKey || metaKey || hasKeyboard());

/** A file manager copies the files' names as text too. Any other text goes into the field as usual. */
export function pastesOnlyFiles({ clipboardData }: ClipboardEvent): boolean {
  const names = [...clipboardData.files].map(({ name }) => name);
  const lines = clipboardData.getData("text/plain").split(/[\r\n]+/);
  return lines.every((line) => !line || names.includes(line));
}
