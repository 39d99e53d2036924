// Tests the keys sent to the remote page when a keyboard rewrites the hidden field.

import { expect, test } from "vitest";
import { edits, press } from "./edits";

const BACKSPACE = press("Backspace", "Backspace");

test("a correction deletes back to where the words differ", () => {
  expect(edits("mares", "marés ")).toEqual([...BACKSPACE, ...BACKSPACE, { type: "text", text: "és " }]);
});

test("one plain character goes as a key, and no change as nothing", () => {
  expect(edits("12", "123")).toEqual(press("3"));
  expect(edits("12", "12")).toEqual([]);
});

test("an emoji takes one Backspace, and a combining accent its own", () => {
  expect(edits("a👩‍👩‍👧🇧🇷", "a")).toEqual([...BACKSPACE, ...BACKSPACE]);
  expect(edits("e\u0301", "e")).toEqual(BACKSPACE);
});
