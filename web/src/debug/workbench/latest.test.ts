// Tests that superseded requests are never sent.

import { expect, test, vi } from "vitest";
import { Latest, type Answered } from "./latest";

test("of the requests made while one is running, only the last is run, even after a failure", async () => {
  const answers: Answered<number, number>[] = [];
  const halve = vi.fn((n: number) => (n % 2 ? Promise.reject(new Error("odd")) : Promise.resolve(n / 2)));
  const latest = new Latest(halve, (answer) => answers.push(answer));
  for (const question of [1, 2, 3, 4]) latest.ask(question);
  await vi.waitUntil(() => answers.length === 2, 20_000);
  expect(answers).toEqual([
    { question: 1, error: new Error("odd") },
    { question: 4, value: 2 },
  ]);
  expect(halve).toHaveBeenCalledTimes(2);
});
