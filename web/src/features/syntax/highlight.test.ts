// Tests the colours of code, and the words that are marked in a diff.

import { expect, test } from "vitest";
import { MAX_CHANGED_WORDS } from "./changedWords";
import { MAX_COLOURED_LINE, styleCode, styleDiff } from "./highlight";
import { loadLanguage } from "./languages";
import { CHANGED, COLOURS, type Colour, type Styles } from "./styles";

const language = async (name: string) => (await loadLanguage(name))?.language;

/** The runs of `text` that have a style. */
function styled(text: string, styles: Styles, colour?: Colour): string[] {
  const wanted = colour ? COLOURS.indexOf(colour) + 1 : CHANGED;
  const kept = Array.from(styles, (style, index) => (style === wanted ? text[index] : "\0"));
  return kept.join("").split("\0").filter(Boolean);
}

const marked = (...rows: string[]) => styled(rows.join("\n"), styleDiff(rows.join("\n")));

test.each([
  ["TypeScript", 'const a = "b";', '"b"'],
  ["src/tides.rs", 'let a = "b";', '"b"'],
  ["bash", 'echo "b"', '"b"'],
  ["sql", "select 'b'", "'b'"],
])("%s is coloured", async (name, code, string) => {
  expect(styled(code, styleCode(code, await language(name)), "string")).toEqual([string]);
});

test("each side of a diff is parsed as a whole, and each hunk afresh", async () => {
  const diff = ["-/* old", "+/* new", " still */", " /* open", "@@", " return 1;"].join("\n");
  const styles = styleDiff(diff, await language("a.js"));
  expect(styled(diff, styles, "comment")).toContain("still */");
  expect(styled(diff, styles, "keyword")).toEqual(["return"]);
});

test("whole words are marked, several in a line, in the lines that are most alike", () => {
  expect(marked("-let tide = high(1, north);", "+// A remark", "+let tides = high(1, south);")).toEqual([
    "tide",
    "north",
    "tides",
    "south",
  ]);
  expect(marked("-the old grey 😀 boat sails today", "\\", "+the new red 😁 boat sails today")).toEqual([
    "old grey 😀",
    "new red 😁",
  ]);
  expect(marked("-nothing alike", "+at all", " same", "+nothing alike!")).toEqual([]);
});

test.for([0, 1])("a line of 2,000 characters is coloured, with %i too many", async (over) => {
  const code = `"${"x".repeat(MAX_COLOURED_LINE - 2 + over)}"`;
  expect(styleCode(code, await language("json")).some(Boolean)).toBe(!over);
});

test.for([0, 1])("100 changed words are marked, with %i too many", (over) => {
  const same = "x".repeat(500);
  expect(marked(`-${same}`, `+${same}${"!".repeat(MAX_CHANGED_WORDS + over)}`)).toHaveLength(1 - over);
});
