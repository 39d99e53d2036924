// Finds a query's words in a text by the host's rules, so that the page marks what the host matched.

export type Span = readonly [start: number, end: number];

/** The most places that are marked for one word. */
const MAX_SPANS = 1_000;

const NON_ASCII = /\P{ASCII}/gu;
const ACCENTS = /(?=\p{M})[\u{300}-\u{6ff}]|\p{Variation_Selector}/gu;
const STROKED: Record<string, string> = { ø: "o", ł: "l", đ: "d" };

/** Removes differences of case, accents and width, as `src/store/search/words.rs` does. */
function foldCharacter(character: string): string {
  const lower = Array.from(character.toLowerCase().toUpperCase(), (it) => it.toLowerCase()).join("");
  const bare = lower.normalize("NFKD").replace(ACCENTS, "").toLowerCase();
  // An accent that stands alone decomposes to a space.
  return bare === " " && character.trim() ? character : (STROKED[bare] ?? bare);
}

/** Also returns the characters whose length has changed, each with its span after and before folding. */
function fold(text: string) {
  const resized: { folded: Span; original: Span }[] = [];
  let shift = 0;
  const replaced = text.replace(NON_ASCII, (character: string, at: number) => {
    const folded = foldCharacter(character);
    if (folded.length !== character.length) {
      resized.push({ folded: [at + shift, at + shift + folded.length], original: [at, at + character.length] });
      shift += folded.length - character.length;
    }
    return folded;
  });
  return { folded: replaced.toLowerCase(), resized };
}

/** A query's distinct words, folded, the longest first. */
export function wordsOf(query: string): string[] {
  const words = fold(query).folded.split(/\s+/).filter(Boolean);
  const bare = words.map((word) => word.replace(/^[*`~]+|[*`~]+$/g, "") || word);
  return [...new Set(bare)].sort((a, b) => b.length - a.length);
}

export function hasWords(text: string, words: string[]): boolean {
  const { folded } = fold(text);
  return words.every((word) => folded.includes(word));
}

/** Marks of emphasis and code, escapes, and the brackets and target of a link. */
const INLINE_MARKS = /\]\([^()\s]*\)|[*~`[\\]|\b_+|_+\b/g;

/** As `hasWords`, for Markdown both as it is written and about as it is shown. */
export function markdownHasWords(markdown: string, words: string[]): boolean {
  return hasWords(`${markdown}\n${markdown.replace(INLINE_MARKS, "")}`, words);
}

/** Where each word is in a text: one list of spans for each word. */
export function findWords(text: string, words: string[]): Span[][] {
  const { folded, resized } = fold(text);
  return words.map((word) => {
    // Offsets only rise, so one pass through `resized` serves all the spans of a word.
    let passed = 0;
    const unfold = (offset: number, side: 0 | 1) => {
      while ((resized[passed]?.folded[1] ?? Infinity) <= offset) passed++;
      const [last, next] = [resized[passed - 1], resized[passed]];
      if (next && next.folded[0] < offset) return next.original[side];
      return last ? last.original[1] + offset - last.folded[1] : offset;
    };
    const spans: Span[] = [];
    for (let at = folded.indexOf(word); at >= 0 && spans.length < MAX_SPANS;) {
      spans.push([unfold(at, 0), unfold(at + word.length, 1)]);
      at = folded.indexOf(word, at + word.length);
    }
    return spans;
  });
}

/** Cuts a text into runs that are part of a word, and runs that are not. */
export function splitAtWords(text: string, words: string[]): { text: string; marked: boolean }[] {
  const runs = [];
  let done = 0;
  const spans = findWords(text, words).flat();
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (start > done) runs.push({ text: text.slice(done, start), marked: false });
    if (end > done) runs.push({ text: text.slice(Math.max(start, done), end), marked: true });
    done = Math.max(done, end);
  }
  return [...runs, { text: text.slice(done), marked: false }];
}
