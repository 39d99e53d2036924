// Tests which files a message mentions.

import { expect, test } from "vitest";
import { several } from "../../testing/several";
import { mentionsIn, typedPaths } from "./mentions";

test.each([
  ["see @a.ts", true],
  ["(@a.ts), then", true],
  ["@a.tsx and then @a.ts.", true],
  ["see @a.tsx", false],
  ["see @a.ts.bak", false],
  ["see @a.ts/b", false],
  ["me@a.ts", false],
  ["see a.ts", false],
])("a chosen mention of a.ts in %j is sent: %s", (text, sent) => {
  expect(mentionsIn({ text, mentions: ["a.ts"], attachments: [] })).toEqual(sent ? ["a.ts"] : []);
});

test.each([
  ["fix @src/a.ts, please", ["src/a.ts"]],
  ["@Makefile\nand b.rs", ["Makefile"]],
  ["@src/tide table.rs is wrong", ["src/tide", "src/tide table.rs"]],
  ["me@example.com @ @../secret.txt @/etc/passwd", []],
])("%j may name the files %j", (text, paths) => {
  expect(typedPaths(text)).toEqual(paths);
});

test.each([64, 65])("64 of %i typed paths are looked up", (count) => {
  expect(typedPaths(several(count, (n) => `@${n}.rs`).join(" "))).toHaveLength(64);
});
