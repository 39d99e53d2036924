// Computes the styles of code and of diffs. It runs in a worker.

import type { Language } from "@codemirror/language";
import { highlightTree } from "@lezer/highlight";
import type { Job } from "../background/messages";
import { changedWords } from "./changedWords";
import { highlighter, loadLanguage } from "./languages";
import { CHANGED, classOf, COLOURS, MAX_COLOURED, type StyleOptions, type Styles } from "./styles";

const CLASSES = COLOURS.map(classOf);
/** Longer lines, such as those of a minified file, get no colours: each would be thousands of elements. */
export const MAX_COLOURED_LINE = 2_000;

interface Line {
  sign: string;
  text: string;
  /** Where `text` starts in the diff. */
  at: number;
}

export async function prepare({ options, text }: Job<StyleOptions>) {
  const support = text.length > MAX_COLOURED ? undefined : await loadLanguage(options.language);
  return () => (options.diff ? styleDiff : styleCode)(text, support?.language);
}

export function styleCode(code: string, language?: Language): Styles {
  const styles = new Uint8Array(code.length);
  if (!language) return styles;
  highlightTree(language.parser.parse(code), highlighter, (from, to, classes) => {
    // The innermost class comes last.
    styles.fill(CLASSES.indexOf(classes.slice(classes.lastIndexOf(" ") + 1)) + 1, from, to);
  });
  let at = 0;
  for (const { length } of code.split("\n")) {
    if (length > MAX_COLOURED_LINE) styles.fill(0, at, at + length);
    at += length + 1;
  }
  return styles;
}

export function styleDiff(diff: string, language?: Language): Styles {
  const styles = new Uint8Array(diff.length);
  for (const hunk of hunksOf(diff)) {
    // Each side is parsed whole, so that a string or a comment of several lines keeps its colour.
    for (const other of ["+", "-"]) {
      const side = hunk.filter(({ sign }) => sign !== other);
      const found = styleCode(side.map(({ text }) => text).join("\n"), language);
      let from = 0;
      for (const { text, at } of side) {
        styles.set(found.subarray(from, from + text.length), at);
        from += text.length + 1;
      }
    }
    for (const { removed, added } of replacementsOf(hunk)) {
      for (const { line, from, to } of changedWords(removed, added)) styles.fill(CHANGED, line.at + from, line.at + to);
    }
  }
  return styles;
}

function hunksOf(diff: string): Line[][] {
  const hunks: Line[][] = [[]];
  let at = 0;
  for (const row of diff.split("\n")) {
    if (/^[-+ ]/.test(row)) hunks.at(-1)?.push({ sign: row.charAt(0), text: row.slice(1), at: at + 1 });
    // "\" begins the remark that a file has no final newline, which can stand between the two sides.
    else if (!row.startsWith("\\")) hunks.push([]);
    at += row.length + 1;
  }
  return hunks;
}

/** Each run of removed lines, with the added lines that follow it. */
function replacementsOf(hunk: Line[]) {
  const found: { removed: Line[]; added: Line[] }[] = [];
  let previous = " ";
  for (const line of hunk) {
    if (line.sign !== " " && (previous === " " || (previous === "+" && line.sign === "-"))) {
      found.push({ removed: [], added: [] });
    }
    if (line.sign !== " ") found.at(-1)?.[line.sign === "-" ? "removed" : "added"].push(line);
    previous = line.sign;
  }
  return found;
}
