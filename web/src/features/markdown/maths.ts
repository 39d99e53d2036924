// Finds formulas in Markdown. Dollars and escaped brackets have other uses, so a doubtful case stays text.

export interface MathsToken {
  type: "maths";
  raw: string;
  tex: string;
  /** A formula on a line of its own. */
  display: boolean;
}

/** A formula has no blank line, so an unclosed one cannot swallow the paragraphs after it. */
const BLOCK =
  /^ {0,3}(?:\$\$((?:(?!\$\$|\n\s*\n)[^])+)\$\$|\\\[((?:[^\\\n]|\\[^[\]]|\n(?!\s*\n))+)\\\])[ \t]*(?:\n+|$)/;
const BLOCK_START = /\n {0,3}(?:\$\$|\\\[)/g;
const INLINE_START = /(?<![\w$])\$/;

/** These are tried at each opening mark, so each gives up at the next one. */
const PARENTHESES = /^\\\(((?:[^\\]|\\[^()])+)\\\)/;
const BRACKETS = /^\\\[((?:[^\\]|\\[^[\]])+)\\\]/;
const DOLLARS = /^\$\$((?:[^$\\`]|\\[^])+)\$\$(?![\w$])/;
const DOLLAR = /^\$(?![\s{(])((?:[^$\\`\n]|\\.)+)(?<![\s/:=,;-])\$(?![\w${(])/;

/** A command, a power, a subscript or an equation. */
const hasTeX = (text: string) => /\\[a-zA-Z]|[\^=]|_\{|(?<![a-zA-Z])[a-zA-Z]_\w/.test(text);
const isProse = (text: string) =>
  !hasTeX(text) && /\p{L}{2}\s+\p{L}{2}|^\s+\p{L}{2,}\s+$|^\p{L}\p{Ll}{2,}$/u.test(text);
/** Such as `n`, `f(x)` or `a + b`: it has a letter, and no word. */
const isAlgebra = (text: string) => /^[a-zA-Z]/.test(text) && !/\p{L}{2}/u.test(text);

const token = (raw: string, tex: string, display: boolean): MathsToken => ({
  type: "maths",
  raw,
  tex: tex.trim(),
  display,
});

export function blockMaths(source: string): MathsToken | undefined {
  const [raw, dollars, brackets] = BLOCK.exec(source) ?? [];
  const tex = dollars ?? brackets;
  if (!raw || !tex?.trim()) return undefined;
  // `\[draft\]` is how Markdown escapes brackets.
  const isMaths = dollars ? !isProse(tex) : /^\s/.test(tex) || hasTeX(tex);
  return isMaths ? token(raw, tex, true) : undefined;
}

/** Where a formula may interrupt the paragraph that `source` begins. */
export function nextBlockMaths(source: string): number | undefined {
  const gap = source.indexOf("\n\n");
  const paragraph = gap < 0 ? source : source.slice(0, gap);
  for (const { index } of paragraph.matchAll(BLOCK_START)) if (blockMaths(paragraph.slice(index + 1))) return index;
  return undefined;
}

const INLINE: [RegExp, display: boolean, isMaths: (tex: string) => boolean][] = [
  [PARENTHESES, false, (tex) => !isProse(tex)],
  [BRACKETS, true, (tex) => /^\s/.test(tex) && hasTeX(tex)],
  [DOLLARS, false, (tex) => !isProse(tex)],
  [DOLLAR, false, (tex) => hasTeX(tex) || isAlgebra(tex)],
];

export function inlineMaths(source: string, before: { raw: string }[]): MathsToken | undefined {
  if (source[0] !== "\\" && (source[0] !== "$" || /[\w$]/.test(before.at(-1)?.raw.at(-1) ?? ""))) return undefined;
  for (const [pattern, display, isMaths] of INLINE) {
    const [raw, tex] = pattern.exec(source) ?? [];
    if (raw && tex?.trim() && isMaths(tex)) return token(raw, tex, display);
  }
  return undefined;
}

/** Where plain text must end, so that a formula is noticed. It already ends at each backslash. */
export function nextInlineMaths(source: string): number | undefined {
  return source.includes("$") ? INLINE_START.exec(source)?.index : undefined;
}
