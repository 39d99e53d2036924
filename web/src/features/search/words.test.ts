import { expect, test } from "vitest";
import { hasWords, markdownHasWords, splitAtWords, wordsOf } from "./words";

const marked = (text: string, query: string) =>
  splitAtWords(text, wordsOf(query))
    .map((run) => (run.marked ? `[${run.text}]` : run.text))
    .join("");

test.each([
  ["Set the retry budget to five", "five RETRY", "Set the [retry] budget to [five]"],
  ["call flushQueue() now", "`flushqueue()` queue", "call [flushQueue()] now"],
  ["Cafe\u0301 or Café, then tea", "CAFÉ tea", "[Cafe\u0301] or [Café], then [tea]"],
  ["🧭 Straße ΟΔΟΣ Łódź", "strasse οδος lodz", "🧭 [Straße] [ΟΔΟΣ] [Łódź]"],
  ["oﬃce hours", "fic hours", "o[ﬃc]e [hours]"],
  ["重试次数是五", "次数", "重试[次数]是五"],
  ["a ** b", "**", "a [**] b"],
])("%s has %s marked", (text, query, expected) => expect(marked(text, query)).toBe(expected));

test("a text needs every word", () => {
  expect(["budget retry", "retry five"].map((query) => hasWords("Retry the budget", wordsOf(query)))).toEqual([
    true,
    false,
  ]);
});

test("Markdown has its words as written and as shown", () => {
  const markdown = "The **budget**, `max_tries`: _five_. See [docs](https://example.com)!";
  expect(markdownHasWords(markdown, wordsOf("budget, max_tries: five. docs! example.com"))).toBe(true);
  expect(markdownHasWords(markdown, wordsOf("budget."))).toBe(false);
});
