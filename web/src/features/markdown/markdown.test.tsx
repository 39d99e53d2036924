// Tests that Markdown cannot inject HTML, and that the cost of an append does not grow with the text.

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
  expect(shown).toMatch(/<input type="checkbox"[^>]* checked=""\/>done<\/li>.*<th[^>]*>h<\/th>.*<td[^>]*>c<\/td>/);
});

test.each([
  ["paragraphs", "Some words.\n\n"],
  ["one line", "word "],
  ["one word", "x🌊"],
  ["one list", "- item\n"],
])("a long reply of %s re-parses a bounded piece at each append", (_, unit) => {
  const pieces = new Pieces();
  let text = "";
  let before = [] as string[];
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

const lines = (line: string) => `${line}\n`.repeat(3000);

/** Returns the pieces of a text that arrived in small appends. */
function streamed(text: string): string[] {
  const pieces = new Pieces();
  for (let length = 0; length < text.length; length += 997) pieces.of(text.slice(0, length));
  return pieces.of(text);
}

test.each([
  ["with gaps", "```rust\n" + lines("# code\n") + "```\n"],
  ["with CRLF", "```\r\n" + lines("# code\r\n\r") + "```\r\n"],
  ["with fences inside", "~~~md\n" + lines("```\n> ~~~\n    ~~~\n\n# code") + "~~~\n"],
  ["in a list", "1. Step\n\n    ```\n" + lines("    # code\n") + "    ```\n"],
  ["that begins an item", "- ```\n" + lines("  # code\n") + "  ```\n"],
  ["that ends with its item", "- ```\n" + lines("  # code\n")],
  ["in a quotation", "> ```\n" + lines("> # code\n>") + "> ```\n"],
  ["that is indented", lines("    # code\n")],
])("a long code block %s stays one block", (_, block) => {
  const text = `${block}\n${lines("After it.\n")}`;
  const shown = html(text);
  expect(shown.match(/<pre/g)).toHaveLength(1);
  expect(/<pre.*<\/pre>/s.exec(shown)?.[0].match(/# code/g)).toHaveLength(3000);
  expect(shown.match(/<p>After it/g)).toHaveLength(3000);
  const pieces = streamed(text);
  expect(pieces).toEqual(new Pieces().of(text));
  expect(pieces.at(-1)?.length).toBeLessThan(MAX_PIECE);
});

test.each([0, MAX_PIECE - 12, MAX_PIECE - 4])("a long table after %i characters stays one table", (before) => {
  const text = `${"x".repeat(before)}\n| a | b |\n|---|--:|\n${lines("| one | two |")}\nAfter.`;
  const shown = html(text);
  expect([/<table/g, /<th /g, /<td/g].map((tag) => shown.match(tag)?.length)).toEqual([1, 2, 6000]);
  expect(streamed(text)).toEqual(new Pieces().of(text));
});

test("a code block whose rest cannot be fetched has no Copy button", () => {
  const shown = renderToStaticMarkup(<Markdown text={"```\nwhole\n```\n\n```\nthe beginn"} cut={{}} />);
  expect(shown.match(/<button/g)).toHaveLength(1);
});
