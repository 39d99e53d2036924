// Markdown stays text, and costs no more per append as it grows.

import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "./Markdown";
import { MAX_PIECE, Pieces } from "./pieces";

const html = (text: string) => renderToStaticMarkup(<Markdown text={text} />);

test("HTML is shown as text", () => {
  expect(html("<script>alert(1)</script>\n\nand <b>this</b>")).toMatch(/&lt;script&gt;alert.*&lt;b&gt;this/);
});

test("only web and mail addresses become links, and no image is loaded", () => {
  const shown = html("[a](javascript:alert(1)) [b](#pair=x) [c](https://a.test) ![d](https://a.test/d.png)");
  expect(shown.match(/href="[^"]*"/g)).toEqual(['href="https://a.test"', 'href="https://a.test/d.png"']);
  expect(shown).not.toContain("<img");
});

test("lists, tasks, tables and code are rendered", () => {
  const shown = html("2. **a** &amp; `<b>`\n\n- [x] done\n\n| h |\n|---|\n| c |");
  expect(shown).toContain('<ol start="2"><li><strong>a</strong> &amp; <code>&lt;b&gt;</code></li></ol>');
  expect(shown).toMatch(/<li>☑ done<\/li>.*<th[^>]*>h<\/th>.*<td[^>]*>c<\/td>/);
});

test.each([
  ["paragraphs", "Some words.\n\n"],
  ["one line", "word "],
  ["one word", "x🌊"],
  ["one list", "- item\n"],
])("a long reply of %s re-parses a bounded piece at each append", (_, unit) => {
  const pieces = new Pieces();
  let [text, before] = ["", [] as string[]];
  while (text.length < 200_000) {
    text += unit.repeat(100);
    const now = pieces.of(text);
    expect(before.slice(0, -1).every((piece, index) => piece === now[index])).toBe(true);
    expect(now.at(-1)?.length).toBeLessThanOrEqual(MAX_PIECE);
    before = now;
  }
  expect(before.join("")).toBe(text);
  expect(new Pieces().of(text)).toEqual(before);
});

test("a gap inside a code block is no place to cut, and a forced cut opens the block again", () => {
  const block = (lines: number) => "```rust\n" + "# code\n\n".repeat(lines) + "```\n\nAfter.\n";
  expect(html(block(500)).match(/<pre/g)).toHaveLength(1);
  expect(html(block(5000)).match(/<pre/g)).toHaveLength(3);
  expect(html(block(5000))).not.toContain("heading");
  expect(html(block(5000))).toContain("<p>After.</p>");
});
