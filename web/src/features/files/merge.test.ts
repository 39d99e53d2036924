// Tests the three-way merge and the naming of copies.

import { expect, test } from "vitest";
import { merge } from "./merge";
import { withSuffix } from "./path";

const merged = (base: string, mine: string, theirs: string) => merge(base, mine, theirs, { mine: "M", theirs: "T" });
const both = (mine: string, theirs: string) => `<<<<<<< M\n${mine}=======\n${theirs}>>>>>>> T`;

test.each([
  ["lines apart", "a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"],
  ["neighbouring lines", "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
  ["the same change", "a\nb\n", "a\nB\n", "A\na\nB\n", "A\na\nB\n"],
  ["a removal and an addition", "a\nb\nc\n", "b\nc\n", "a\nb\nc\nd\n", "b\nc\nd\n"],
  ["a line added before a changed one", "a\nb", "a\nnew\nb", "a\nB", "a\nnew\nB"],
  ["a line added after a last one with no end", "a\nb", "a\nb\nc", "a\nB", "a\nB\nc"],
])("%s merge cleanly", (_, base, mine, theirs, text) => {
  expect([merged(base, mine, theirs), merged(base, theirs, mine)]).toEqual(Array(2).fill({ text, conflicts: 0 }));
});

test.each([
  ["one line", "a\nb\nc\n", "a\nmine\nc\n", "a\ntheirs\nc\n", `a\n${both("mine\n", "theirs\n")}\nc\n`],
  ["additions at one place", "a\n", "a\nmine\n", "a\ntheirs\n", `a\n${both("mine\n", "theirs\n")}\n`],
  ["a change within a removal", "a\nb\nc\nd", "a\nB\nc\nd", "d", `${both("a\nB\nc\n", "")}\nd`],
  ["an empty file", "", "mine", "theirs", both("mine\n", "theirs\n")],
])("both sides of %s are kept", (_, base, mine, theirs, text) => {
  expect(merged(base, mine, theirs)).toEqual({ text, conflicts: 1 });
});

test("a copy keeps its folder and its extension", () => {
  const copies = ["a.b/c.d.rs", "a.b/Makefile", "a/.env", ".env"].map((path) => withSuffix(path, "-copy"));
  expect(copies).toEqual(["a.b/c.d-copy.rs", "a.b/Makefile-copy", "a/.env-copy", ".env-copy"]);
});
