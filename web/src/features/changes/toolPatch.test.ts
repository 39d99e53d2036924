// Tests splitting a tool's diff by file.

import { expect, test } from "vitest";
import { MAX_FILES, splitFiles } from "./toolPatch";

test("lines inside a hunk cannot pass for another file's header", () => {
  const rows = ["@@ -1,2 +1,2 @@", " select 1;", "--- /etc/a", "+++ /etc/a"];
  const diff = ["--- /w/q.sql", "+++ /w/q.sql", ...rows, "--- /dev/null", "+++ /w/new", "@@ -0,0 +1 @@", "+a", ""];
  expect(splitFiles(diff.join("\n"))).toEqual([
    { path: "/w/q.sql", isNew: false, rows },
    { path: "/w/new", isNew: true, rows: ["@@ -0,0 +1 @@", "+a"] },
  ]);
});

test.for([0, 1])("100 files have a heading, with %i too many", (over) => {
  const files = splitFiles("--- a\n+++ a\n@@ -0,0 +1 @@\n+a\n".repeat(MAX_FILES + over));
  expect([files.length, files.at(-1)?.rows.length]).toEqual([100, 2 + 4 * over]);
});
