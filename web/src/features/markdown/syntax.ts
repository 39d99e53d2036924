// Parses Markdown: GitHub's dialect with maths, and with limits on what one text may cost.

import { Lexer, Tokenizer, type Links, type MarkedOptions, type Token } from "marked";
import { blockMaths, inlineMaths, nextBlockMaths, nextInlineMaths } from "./maths";

/** The deepest nesting of blocks, or of emphasis and links. Each level reads its content again. */
export const MAX_DEPTH = 32;
/** The most cells in a table. Short rows are filled up, so a small text can ask for millions. */
export const MAX_CELLS = 20_000;

class Rules extends Tokenizer {
  /** A single tilde means "about", or is part of `HEAD~1` or `~/src`. */
  override del(...args: Parameters<Tokenizer["del"]>) {
    return args[0].startsWith("~~") ? super.del(...args) : undefined;
  }

  /** A line of "=" inside a formula does not underline a heading. */
  override lheading(source: string) {
    const heading = super.lheading(source);
    return heading && (nextBlockMaths(source) ?? Infinity) >= heading.raw.trimEnd().length ? heading : undefined;
  }

  override table(source: string) {
    const [found, , rule = ""] = this.rules.block.table.exec(source) ?? [];
    if (found === undefined) return undefined;
    const rows = found.trimEnd().split("\n").length - 1;
    if (rows * (rule.match(/-+/g)?.length ?? 0) > MAX_CELLS) throw new RangeError("The table is too large.");
    return super.table(source);
  }
}

class ShallowLexer extends Lexer {
  private depth = 0;
  /** How many more characters may be read. A quotation that lacks its marks on some lines is read many times. */
  private allowance = 0;

  override blockTokens<T extends Token[]>(source: string, tokens?: T, lastParagraphClipped?: boolean): T {
    return this.nested(source, () => super.blockTokens(source, tokens, lastParagraphClipped) as T);
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    return this.nested(source, () => super.inlineTokens(source, tokens));
  }

  private nested<T>(source: string, parse: () => T): T {
    if (!this.depth) this.allowance = 2 * MAX_DEPTH * source.length;
    this.allowance -= source.length;
    if (this.depth++ > MAX_DEPTH || this.allowance < 0) throw new RangeError("The text is nested too deeply.");
    const parsed = parse();
    this.depth--;
    return parsed;
  }
}

const extensions: MarkedOptions["extensions"] = {
  renderers: {},
  childTokens: {},
  block: [blockMaths],
  startBlock: [nextBlockMaths],
  inline: [inlineMaths],
  startInline: [nextInlineMaths],
};

const lexer = (breaks: boolean) => new ShallowLexer({ gfm: true, breaks, tokenizer: new Rules(), extensions });

/** Returns `undefined` for a text that is over a limit. `links` are the definitions in the rest of the text. */
export function parse(source: string, breaks = false, links?: Links): Token[] | undefined {
  const parser = lexer(breaks);
  Object.assign(parser.tokens.links, links);
  try {
    return parser.lex(source);
  } catch {
    return undefined;
  }
}

/** The link definitions of a text, such as `[docs]: https://example.com`. */
export function definitions(source: string): Links {
  const parser = lexer(false);
  try {
    if (source.includes("]:")) parser.blockTokens(source.replace(/\r\n?/g, "\n"), parser.tokens);
  } catch {
    // The text is shown plain, but the definitions before the fault still count.
  }
  return parser.tokens.links;
}
