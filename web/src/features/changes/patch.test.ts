// Tests parsing diffs and quoting from them.

import { expect, test } from "vitest";
import { changedSpan, parsePatch } from "./patch";
import { quotation, withLine } from "./quotation";

const PATCH = `diff --git a/q.sql b/q.sql
--- a/q.sql
+++ b/q.sql
@@ -7,3 +9,3 @@ begin
 select 1;
--- high tide
+++ high tide
 \`\`\`
\\ No newline at end of file
`;

test("lines that look like headers are content inside a hunk, numbered on their own side", () => {
  expect(parsePatch(PATCH).lines).toEqual([
    { kind: "hunk", text: "begin" },
    { kind: "same", text: "select 1;", number: 9 },
    { kind: "removed", text: "-- high tide", number: 8 },
    { kind: "added", text: "++ high tide", number: 10 },
    { kind: "same", text: "```", number: 11 },
    { kind: "unended", text: "" },
  ]);
});

test("a change with no lines says what it is", () => {
  const patch = "diff --git a/x b/x\nold mode 100644\nnew mode 100755\nBinary files a/x and b/x differ\n";
  expect(parsePatch(patch)).toEqual({ lines: [], binary: true, mode: { from: "100644", to: "100755" } });
});

test("a quotation's fence is longer than any fence in its lines", () => {
  const quoted = quotation("q.sql", parsePatch(PATCH).lines.slice(2));
  expect(quoted).toBe("q.sql:10-11\n````diff\n--- high tide\n+++ high tide\n ```\n````\n");
});

test("a selection extends to 200 lines either way, and a more distant line starts a new one", () => {
  const picks = [399, 400, 1, 0, 200].map((index) => withLine([200, 200], index));
  expect(picks).toEqual([[200, 399], [400, 400], [1, 200], [0, 0], undefined]);
});

test("a changed span never splits a character or overlaps itself", () => {
  expect(changedSpan("a😀b", "a😁b")).toEqual({ head: 1, tail: 1 });
  expect(changedSpan("aa", "aaa")).toEqual({ head: 2, tail: 0 });
});
