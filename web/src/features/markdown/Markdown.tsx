// Renders Markdown as React elements. It never builds HTML from the text, and loads nothing remote.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { Fragment, memo, useState, type ReactNode } from "react";
import { t } from "../../core/i18n";
import { CodeBlock, CutBlock, cutBlock } from "./CodeBlock";
import { decodeEntities } from "./entities";
import { Pieces } from "./pieces";
import "./markdown.css";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;

interface Props {
  /** The text may only be appended to. Give the component a new key to replace it. */
  text: string;
  /** Whether a single newline in a paragraph is a line break. */
  breaks?: boolean;
  /** Set while `text` is truncated. `whole` fetches the full text, where that is possible. */
  cut?: { whole?: () => Promise<string> };
}

export function Markdown({ text, breaks = true, cut }: Props) {
  const [pieces] = useState(() => new Pieces());
  const sources = pieces.of(text);
  const last = sources.length - 1;
  const whole = cut?.whole;
  const wholePiece = whole && (async () => new Pieces().of(await whole())[last] ?? "");
  return (
    <div className="markdown">
      {sources.map((source, index) => (
        <Piece
          key={index}
          text={source}
          breaks={breaks}
          cut={cut && index === last ? { whole: wholePiece } : undefined}
        />
      ))}
    </div>
  );
}

const Piece = memo(function Piece({ text, breaks, cut }: Props) {
  const parsed = parse(text, breaks);
  if (!parsed) return <p className="verbatim">{text}</p>;
  const { tokens, nodes } = parsed;
  return <CutBlock value={cut && cutBlock(tokens, cut.whole)}>{nodes}</CutBlock>;
});

function parse(source: string, breaks?: boolean): { tokens: Token[]; nodes: ReactNode } | undefined {
  try {
    const tokens = Lexer.lex(source, { gfm: true, breaks });
    return { tokens, nodes: renderTokens(tokens) };
  } catch {
    // Thousands of nested quotations overflow the parser's stack.
    return undefined;
  }
}

const renderTokens = (tokens: Token[]) =>
  tokens.map((token, index) => <Fragment key={index}>{renderToken(token as MarkedToken)}</Fragment>);

function renderToken(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{renderTokens(token.tokens)}</p>;
    case "heading":
      return (
        <p role="heading" aria-level={Math.min(token.depth + 1, 6)}>
          {renderTokens(token.tokens)}
        </p>
      );
    case "text":
      return token.tokens ? renderTokens(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "strong":
      return <strong>{renderTokens(token.tokens)}</strong>;
    case "em":
      return <em>{renderTokens(token.tokens)}</em>;
    case "del":
      return <del>{renderTokens(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "blockquote":
      return <blockquote>{renderTokens(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{renderTokens(token.items)}</ol>
      ) : (
        <ul>{renderTokens(token.items)}</ul>
      );
    case "list_item":
      return <li>{renderTokens(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "link":
      return link(token.href, renderTokens(token.tokens));
    case "image":
      return link(token.href, t("transcript.image", { alt: token.text || token.href }));
    case "code":
      return <CodeBlock token={token} />;
    case "table":
      return table(token);
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function link(href: string, children: ReactNode) {
  if (!SAFE_LINK.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function table({ header, rows }: Tokens.Table) {
  return (
    <div className="table" role="group" aria-label={t("transcript.table")} tabIndex={0}>
      <table>
        <thead>
          <Row Cell="th" cells={header} />
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <Row key={index} Cell="td" cells={row} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A growing table is parsed again at each append, so rows are memoised to render only those that changed. */
const Row = memo(
  function Row({ Cell, cells }: { Cell: "th" | "td"; cells: Tokens.TableCell[] }) {
    return (
      <tr>
        {cells.map(({ tokens, align }, index) => (
          <Cell key={index} style={{ textAlign: align ?? "start" }}>
            {renderTokens(tokens)}
          </Cell>
        ))}
      </tr>
    );
  },
  ({ cells: a }, { cells: b }) =>
    a.length === b.length && a.every(({ text, align }, index) => text === b[index]?.text && align === b[index].align),
);
