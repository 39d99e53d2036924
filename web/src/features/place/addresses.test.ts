// Tests which links and words name a file of the workspace.

import { expect, test } from "vitest";
import { linkedFile, mentionedFile, splitMentions, type FilePlace } from "./addresses";

const BASE = { root: "/home/me/harbour" };
const named = (file?: FilePlace) => file && `${file.path}@${file.line ?? ""}`;

test.each([
  ["src/app.ts", "src/app.ts@"],
  ["app.ts:42", "app.ts@42"],
  ["./src/app.ts#L42-L50", "src/app.ts@42"],
  ["docs/a%20b.md#usage", "docs/a b.md@"],
  ["100%.txt", "100%.txt@"],
  ["/home/me/harbour/src/app.ts:42:7", "src/app.ts@42"],
  ["file:///home/me/harbour/src/", "src@"],
  ["../harbour/a.ts", "a.ts@"],
  ...["../a.ts", "%2e%2e/a.ts", "/home/me/harbour2/a.ts", "/etc/passwd", "~/a.ts"].map((it) => [it, undefined]),
  ...["#top", "", "//a.test/a.ts", "javascript:alert(1)", "tel:555", "file://a.test/a"].map((it) => [it, undefined]),
])("the link %j opens %j", (destination = "", file) => {
  expect(named(linkedFile(destination, BASE))).toBe(file);
});

test("a link in a file starts from that file's folder", () => {
  expect(named(linkedFile("../a.png", { ...BASE, folder: "docs/en" }))).toBe("docs/a.png@");
});

test("prose links a path with a line, or an absolute one, and keeps every character", () => {
  const text =
    "See src/app.ts:42, (main.rs:7) and /home/me/harbour/a.txt. Not and/or, src/b.ts, 10:30, 1.5/2.5:1, " +
    "db.internal:5432, github.com/a/b.ts:3 or /etc/hosts.conf:1.";
  const parts = splitMentions(text, BASE);
  expect(parts.filter((it) => typeof it !== "string").map(named)).toEqual(["src/app.ts@42", "main.rs@7", "a.txt@"]);
  expect(parts.map((it) => (typeof it === "string" ? it : it.text)).join("")).toBe(text);
});

test("code also links a path without a line, but not an expression, a pattern or a command", () => {
  const spans = ["app/[id]/page.tsx", ".github/ci.yml", "res.json", "src/*.ts", "cat src/a.ts", "text/html"];
  const files = spans.flatMap((span) => named(mentionedFile(span, BASE, true)) ?? []);
  expect(files).toEqual(["app/[id]/page.tsx@", ".github/ci.yml@"]);
});
