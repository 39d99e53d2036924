// Tests which marks are syntax and which are ordinary text, and the limits on what a text may cost.

import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "./Markdown";
import type { MathsToken } from "./maths";
import { MAX_CELLS, MAX_DEPTH, parse } from "./syntax";

const html = (text: string) => renderToStaticMarkup(<Markdown text={text} />);

function formulas(text: string): string[] {
  const found: string[] = [];
  JSON.stringify(parse(text, true), (_, value: MathsToken | null) => {
    if (value?.type === "maths") found.push(value.display ? `[${value.tex}]` : value.tex);
    return value;
  });
  return found;
}

test.each([
  "Try 2~4 times, wait 10~20 s, from HEAD~1",
  "~/src and ~/bin~ take ~5 s",
  "It costs $5 or $6, or $5-$6, or US$5 and 6$.",
  "Set $HOME/$USER, $A:$B, $MY_DIR/$FILE, ${a}_${b} and $(pwd)=$(dirs).",
  "Use $x and $y, with $a=$b.",
  "The shell has $$ and echo $$ prints it.",
  "Rated $$ or $$$.",
])("%j stays as written", (text) => {
  expect(html(text)).toContain(renderToStaticMarkup(<p>{text}</p>));
});

test("two tildes strike out", () => {
  expect(html("~~old~~ ~new~")).toContain("<del>old</del> ~new~");
});

test.each<[string, string[]]>([
  [String.raw`So \(a_1 * b_1\) and \(c_2 * d\).`, ["a_1 * b_1", "c_2 * d"]],
  [String.raw`It is $$x^2$$, $n$, $\alpha$ and $O(n \log n)$.`, ["x^2", "n", "\\alpha", "O(n \\log n)"]],
  ["The sum:\n$$\na\n=\nb\n+ c\n$$\nfollows.", ["[a\n=\nb\n+ c]"]],
  ["- Item\n  \\[\n  x\n  \\]\n\n> $$y$$", ["[x]", "[y]"]],
  [String.raw`Then \[ x^2 \] holds.`, ["[x^2]"]],
  ["`$$x$$` and\n\n```\n\\(x\\)\n```", []],
  [String.raw`\[draft\]`, []],
  [String.raw`Escaped \(see above\), \(optional\), \[1\] and \$x\$.`, []],
  ["$$\nx\n\nA paragraph.\n\n$$", []],
])("%j has the formulas %j", (text, found) => {
  expect(formulas(text)).toEqual(found);
});

test.each([
  ["[a](https://a.test/?x=1&amp;y=&ouml;)", 'href="https://a.test/?x=1&amp;y=ö"'],
  ["<https://a.test/?x&amp;y>", ">https://a.test/?x&amp;amp;y</a>"],
  ['[a](https://a.test "the &copy; title")', 'title="https://a.test\nthe © title"'],
  ["[a](javascript&colon;alert(1))", "<p><span"],
  ["![a *b* &amp; `c`](https://a.test/d.png)", ">Image: a b &amp; c</a>"],
  ["[![badge](https://a.test/b.svg)](https://b.test)", 'rel="noopener noreferrer">Image: badge</a></p>'],
  ["```c&plus;&plus;\n```", ">c++</span>"],
  ["| a |\n|---|", "</thead></table>"],
  ["| a<br>b |\n|---|", "a<br/>b"],
  ["&#38;copy; <kbd>&copy;</kbd>", "&amp;copy; &lt;kbd&gt;©&lt;/kbd&gt;"],
])("%j is shown with %j", (text, part) => {
  expect(html(text)).toContain(part);
});

test("a definition serves links far above and below it, and the first one counts", () => {
  const gap = "Some words.\n\n".repeat(200);
  const shown = html(`[a]\n\n${gap}[a]: https://a.test\n\n${gap}[a]\n\n[a]: https://b.test`);
  expect(shown.match(/href="[^"]*"/g)).toEqual(['href="https://a.test"', 'href="https://a.test"']);
});

test.for([0, 1])("32 levels of nesting, with %i too many", (over) => {
  const text = `${"> ".repeat(MAX_DEPTH + over)}deep`;
  expect(html(text).includes("<blockquote>")).toBe(!over);
  expect(html(text)).toContain("deep");
});

test.for([0, 1])("a table of 20,000 cells, with %i rows too many", (over) => {
  const text = `${"|a".repeat(100)}|\n${"|-".repeat(100)}|\n${"|b\n".repeat(MAX_CELLS / 100 - 1 + over)}`;
  expect(parse(text)?.[0]?.type).toBe(over ? undefined : "table");
});
