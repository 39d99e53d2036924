// Tests how far a control counts as having moved while its list scrolls or changes.

import { expect, test } from "vitest";
import { shift, type Placement } from "./placement";

/** A button whose top edge is at `top` on the screen, in a list of that `height` which is scrolled by `scroll`. */
const at = (top: number, scroll: number, height = 2000): Placement => ({
  box: { left: 0, right: 100, top, bottom: top + 44 },
  scrollers: [{ left: 0, top: scroll, extent: String(height) }],
});

test.each([
  ["the user scrolls to it", at(900, 0), at(300, 600), 0],
  ["it sticks for a part of the scrolling", at(700, 0), at(650, 200), 0],
  ["the browser holds it still while a row above goes", at(300, 600), at(300, 400, 1800), 0],
  ["a row above goes", at(500, 0), at(300, 0, 1800), 200],
  ["a row below goes, and the list falls back to its new end", at(300, 600), at(500, 400, 1800), 200],
  ["it is pushed against the scrolling", at(300, 0), at(340, 100), 40],
])("a control's shift when %s", (_, before, after, pixels) => {
  expect(shift(before, after)).toBe(pixels);
});
