// Tests making comments from a diff's lines, finding the lines again, and describing a line to the host.

import { expect, test } from "vitest";
import { hunksOf } from "../changes/Hunks";
import { parsePatch } from "../changes/patch";
import { asMessage, locate, newComment } from "./comments";
import { soughtLine } from "./origin";

const FIRST = "@@ -8,3 +9,3 @@\n a\r\n-old\r\n+new\r\n }\r\n";
const SECOND = "@@ -20 +21,2 @@\n z\n+}\n\\ No newline at end of file\n";
const text = `--- a/x\n+++ b/x\n${FIRST}${SECOND}`;
const { lines } = parsePatch(text);

const on = (first: number, last: number, text = "", version?: string) => ({
  ...newComment({ conversation: "c", path: "x", version }, lines.slice(first, last + 1)),
  text,
});

test("a message has each comment under its path and lines, in the order of the file", () => {
  expect(asMessage([on(7, 7, "Last\n"), on(2, 2, "Keep it", "as of turn 2"), on(3, 4, "Why?")])).toBe(
    [
      "Please address these review comments.",
      "x:9 (as of turn 2; removed; numbered as in the old file)\n```diff\n-old\n```\nKeep it",
      "x:10-11\n```diff\n+new\n }\n```\nWhy?",
      "x:22\n```diff\n+}\n```\nLast",
    ].join("\n\n"),
  );
});

test("a comment follows a line that moves, unless the line is gone or has a twin", () => {
  const moved = parsePatch("@@ -1,3 +1,4 @@\n a\n+new\n+}\n }\n").lines;
  expect([on(1, 3), on(2, 2), on(7, 7)].map((comment) => locate(comment, moved))).toEqual([
    [0, 2],
    undefined,
    undefined,
  ]);
  expect(locate(on(7, 7), lines)).toEqual([7, 7]);
});

test("a line of over 1,000 characters is cut in the message, and still found", () => {
  const long = parsePatch(`@@ -0,0 +1,2 @@\n+${"x".repeat(1_000)}\n+${"y".repeat(1_001)}\n`).lines;
  const comment = newComment({ conversation: "c", path: "x" }, long.slice(1));
  expect(comment.quoted).toContain(`+${"x".repeat(1_000)}\n+${"y".repeat(1_000)}…\n`);
  expect(locate(comment, long)).toEqual([1, 2]);
});

test("a line's neighbours come from its own side and hunk", () => {
  expect(soughtLine(lines, [2, 2])).toEqual({ removed: true, number: 9, text: "old", before: ["a"], after: ["}"] });
  expect(soughtLine(lines, [1, 4])).toEqual({ removed: false, number: 10, text: "new", before: ["a"], after: ["}"] });
  expect(soughtLine(lines, [1, 1])).toBeUndefined();
});

test("a hunk keeps its exact text, and the last of a cut diff is left out", () => {
  expect(Object.fromEntries(hunksOf({ text, cut: false }, lines))).toEqual({ 0: FIRST, 5: SECOND });
  expect(Object.fromEntries(hunksOf({ text, cut: true }, lines))).toEqual({ 0: FIRST });
});
