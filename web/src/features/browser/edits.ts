// Turns a change in the hidden field's text into the keystrokes that make the same change in the remote page.

import type { BrowserInput } from "../../core/protocol/types";

const graphemes = new Intl.Segmenter();

/** Splits text into the units that one Backspace removes: a whole emoji, or else a code point. */
const units = (text: string) =>
  [...graphemes.segment(text)].flatMap(({ segment }) =>
    /\p{Extended_Pictographic}|\p{Regional_Indicator}/u.test(segment) ? [segment] : Array.from(segment),
  );

export const press = (key: string, code?: string): BrowserInput[] => [
  { type: "key_down", key, code },
  { type: "key_up", key, code },
];

/**
 * Sends a single ASCII character as a key press, because some pages listen for keys, such as those with a box
 * for each digit of a code.
 */
function insert(text: string): BrowserInput[] {
  if (/^[ -~]$/.test(text)) return press(text);
  return text ? [{ type: "text", text }] : [];
}

/** Assumes that the remote page's caret is at the end of `before`. */
export function edits(before: string, after: string): BrowserInput[] {
  const old = units(before);
  const now = units(after);
  let kept = 0;
  while (kept < old.length && old[kept] === now[kept]) kept++;
  return [...old.slice(kept).flatMap(() => press("Backspace", "Backspace")), ...insert(now.slice(kept).join(""))];
}
