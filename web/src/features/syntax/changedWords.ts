// Finds the words that differ between removed lines and the lines that replace them.

import { diffArrays } from "diff";

/** A word, a run of spaces, or any other character. Han and kana have no spaces, so each is a word. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}_]+|\s+|./gsu;
/** How many added lines are compared with each removed one. */
const LOOKAHEAD = 8;
/** Lines that share less of their text are unrelated, and marks would only be noise. */
const MIN_SHARED = 0.4;
/** Lines that differ in more words stay unmarked. */
export const MAX_CHANGED_WORDS = 100;

interface Span<Line> {
  line: Line;
  from: number;
  to: number;
}

export function changedWords<Line extends { text: string }>(removed: Line[], added: Line[]): Span<Line>[] {
  if (!removed.length || !added.length) return [];
  const split = (line: Line) => ({ line, words: [...(line.text.match(WORD) ?? [])] });
  const candidates = added.map(split);
  const spans: Span<Line>[] = [];
  let next = 0;
  for (const old of removed.map(split)) {
    const scores = candidates.slice(next, next + LOOKAHEAD).map(({ words }) => shared(old.words, words));
    const best = Math.max(MIN_SHARED, ...scores);
    // Of similar lines, the nearest is the likeliest.
    const found = scores.findIndex((score) => score >= Math.max(MIN_SHARED, best - 0.15));
    const match = found < 0 ? undefined : candidates[next + found];
    if (!match) continue;
    next += found + 1;
    const changes = diffArrays(old.words, match.words, { maxEditLength: MAX_CHANGED_WORDS }) ?? [];
    for (const [{ line }, other] of [
      [old, "added"],
      [match, "removed"],
    ] as const) {
      let at = 0;
      for (const change of changes.filter((it) => !it[other])) {
        const from = at;
        at += change.value.join("").length;
        if (!change.added && !change.removed) continue;
        const last = spans.at(-1);
        // Changed words with only spaces between them are marked as one phrase.
        if (last?.line === line && !line.text.slice(last.to, from).trim()) last.to = at;
        else spans.push({ line, from, to: at });
      }
    }
  }
  return spans;
}

/** The fraction of two lines' text, spaces aside, that is in words which both have. */
function shared(a: string[], b: string[]): number {
  const unmatched = new Map<string, number>();
  let total = 0;
  let matched = 0;
  for (const word of a) {
    unmatched.set(word, (unmatched.get(word) ?? 0) + 1);
    total += word.trim().length;
  }
  for (const word of b) {
    const left = unmatched.get(word) ?? 0;
    unmatched.set(word, left - 1);
    total += word.trim().length;
    if (left > 0) matched += 2 * word.trim().length;
  }
  return total ? matched / total : 0;
}
