// The keys that make the page's text follow a field's, however a keyboard has changed it.

import type { BrowserInput } from "../../core/protocol/types";

const graphemes = new Intl.Segmenter();

/** What one Backspace removes: a whole emoji, or else a code point. */
const units = (text: string) =>
  [...graphemes.segment(text)].flatMap(({ segment }) =>
    /\p{Extended_Pictographic}|\p{Regional_Indicator}/u.test(segment) ? [segment] : Array.from(segment),
  );

export const press = (key: string, code?: string): BrowserInput[] => [
  { type: "key_down", key, code },
  { type: "key_up", key, code },
];

/** Some pages listen for keys, such as those with a box for each digit of a code, so one character goes as a key. */
function insert(text: string): BrowserInput[] {
  if (/^[ -~]$/.test(text)) return press(text);
  return text ? [{ type: "text", text }] : [];
}

/** The page's caret is taken to be at the end of `before`. */
export function edits(before: string, after: string): BrowserInput[] {
  const [old, now] = [units(before), units(after)];
  let kept = 0;
  while (kept < old.length && old[kept] === now[kept]) kept++;
  return [...old.slice(kept).flatMap(() => press("Backspace", "Backspace")), ...insert(now.slice(kept).join(""))];
}
