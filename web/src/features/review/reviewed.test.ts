// Tests that no change counts as reviewed without having been shown.

import { expect, test } from "vitest";
import { figuresOf, lastReviewed, reviewedBy } from "./reviewed";

const turns = (added: number) => [
  { number: 3, changes: { files: 1, added, removed: 0, shared: false, late: false, missing: null, undone: null } },
];

test("a review no longer covers a turn that changed more, or a log with fewer turns", () => {
  const mark = { conversation: "c", turn: 3, figures: figuresOf(turns(5), 3) };
  expect(lastReviewed(mark, { turns: turns(5), total: 4 })).toBe(3);
  expect(lastReviewed(mark, { turns: turns(6), total: 3 })).toBe(2);
  expect(lastReviewed(mark, { turns: [], total: 2 })).toBe(0);
});

test("comments cover the turns that they were written on, unless a file was passed over", () => {
  const comments = [{ path: "a", through: 2 }, { path: "b" }];
  expect(reviewedBy(comments, [{ path: "a" }, { path: "b" }])).toBe(2);
  expect(reviewedBy(comments, [{ path: "c" }])).toBe(0);
});
