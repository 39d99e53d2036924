// Tests the branch names that are made from prompts.

import { expect, test } from "vitest";
import { branchName } from "./branchName";

test.each([
  ["Why doesn’t the tide test pass in March?\nIt did before.", "why-doesnt-the-tide-test-pass"],
  ["  --force ../a.lock @{u} ~1", "force-a-lock-u-1"],
  ["Añade la función de exportación", "anade-la-funcion-de-exportacion"],
  ["潮汐表を直して", "潮汐表を直して"],
  ["internationalisation documentation improvements", "internationalisation-documentation"],
  ["x".repeat(1000), "x".repeat(40)],
  ["🌊 ?!", "work"],
  ["", "work"],
])("%j gives %s", (prompt, name) => {
  expect(branchName(prompt, [])).toBe(name);
});

test("a name that is taken, or is a folder of branches, gets a number", () => {
  expect(branchName("Fix", ["fix/login", "fix-2", "fix-4"])).toBe("fix-3");
});
