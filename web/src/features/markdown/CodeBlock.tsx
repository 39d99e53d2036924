// Renders a code block. Its Copy button copies the whole block, even if the reply is only partly fetched.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createContext, useContext } from "react";
import { t } from "../../core/i18n";
import { CopyButton } from "../../ui/Copy";

/** A block is split into elements of about this many characters, so that an append lays out only the last. */
const RUN = 16 << 10;

interface Cut {
  token: Tokens.Code;
  /** Fetches the block's full text. It is missing when the rest cannot be fetched. */
  whole?: () => Promise<string>;
}

/** The code block in which a truncated text ends. */
export const CutBlock = createContext<Cut | undefined>(undefined);

/** Flattens lists and quotations into the blocks that they contain, in order. */
function leaves(tokens: Token[]): MarkedToken[] {
  return (tokens as MarkedToken[]).flatMap((token) => {
    if (token.type === "list") return leaves(token.items);
    if (token.type === "list_item" || token.type === "blockquote") return leaves(token.tokens);
    return token.type === "space" ? [] : [token];
  });
}

const codeBlocks = (tokens: Token[]) => leaves(tokens).filter((token) => token.type === "code");

/** `tokens` are from the start of a Markdown text, and `source` fetches the full text. */
export function cutBlock(tokens: Token[], source?: () => Promise<string>): Cut | undefined {
  const token = leaves(tokens).at(-1);
  if (token?.type !== "code") return undefined;
  const index = codeBlocks(tokens).length - 1;
  const whole = source && (async () => (codeBlocks(Lexer.lex(await source(), { gfm: true }))[index] ?? token).text);
  return { token, whole };
}

function runs(text: string): string[] {
  const found = [];
  for (let at = 0; at < text.length;) {
    const end = text.indexOf("\n", at + RUN) + 1 || text.length;
    found.push(text.slice(at, end));
    at = end;
  }
  return found;
}

export function CodeBlock({ token }: { token: Tokens.Code }) {
  const cut = useContext(CutBlock);
  const copied = cut?.token === token ? cut.whole : token.text;
  return (
    <div className="code">
      <header>
        <span className="clip">{token.lang}</span>
        {copied !== undefined && <CopyButton text={copied} />}
      </header>
      <pre role="group" aria-label={t("transcript.code")} tabIndex={0}>
        {runs(token.text).map((run, index) => (
          <code key={index}>{run}</code>
        ))}
      </pre>
    </div>
  );
}
