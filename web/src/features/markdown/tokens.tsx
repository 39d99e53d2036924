// Renders each kind of Markdown token.

import type { MarkedToken, Token, Tokens } from "marked";
import { Fragment, memo, type ReactNode } from "react";
import { t } from "../../core/i18n";
import { CodeBlock, isClosed, languageOf } from "./CodeBlock";
import { decodeEntities } from "./entities";
import { Formula } from "./Formula";
import { CodeSpan, Image, Link, Words } from "./links";
import type { MathsToken } from "./maths";
import { PlainText } from "./PlainText";

/** The only HTML that is obeyed, since a table's cell has no other way to break a line. */
const BREAK = /^<br ?\/?>$/i;
/** A cell is at least as wide as its text, up to this many characters. The table scrolls if that does not fit. */
const MIN_CELL_WIDTH = 18;

export const renderTokens = (tokens: Token[]) =>
  tokens.map((token, index) => <Fragment key={index}>{renderToken(token as MarkedToken | MathsToken)}</Fragment>);

function renderToken(token: MarkedToken | MathsToken): ReactNode {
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
      return token.tokens ? renderTokens(token.tokens) : <Words text={decodeEntities(token.raw)} />;
    case "escape":
      return token.text;
    case "strong":
      return <strong>{renderTokens(token.tokens)}</strong>;
    case "em":
      return <em>{renderTokens(token.tokens)}</em>;
    case "del":
      return <del>{renderTokens(token.tokens)}</del>;
    case "codespan":
      return <CodeSpan text={token.text} />;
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
      return <li className={token.task ? "task" : undefined}>{renderTokens(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={t("markdown.task")} />;
    case "link":
      // An address that is written out is literal.
      if (token.autolink) return <Link destination={token.href}>{token.text}</Link>;
      return <Link {...target(token)}>{renderTokens(token.tokens)}</Link>;
    case "image":
      return <Image {...target(token)} alt={textOf(token.tokens)} />;
    case "code":
      if (languageOf(token) === "math" && isClosed(token)) return <Formula tex={token.text} raw={token.text} display />;
      return <CodeBlock token={token} />;
    case "maths":
      return <Formula tex={token.tex} raw={token.raw} display={token.display} />;
    case "table":
      return table(token);
    case "html":
      if (BREAK.test(token.raw.trim())) return <br />;
      return token.block ? <PlainText text={token.raw.trimEnd()} /> : token.raw;
  }
}

const target = ({ href, title }: Tokens.Link | Tokens.Image) => ({
  destination: decodeEntities(href),
  title: title ? decodeEntities(title) : undefined,
});

/** The text of inline tokens, without their marks. */
function textOf(tokens: Token[]): string {
  const parts = (tokens as MarkedToken[]).map((token) => {
    if ("tokens" in token && token.tokens) return textOf(token.tokens);
    if (token.type === "text") return decodeEntities(token.raw);
    return "text" in token ? token.text : token.raw;
  });
  return parts.join("");
}

function table({ header, rows }: Tokens.Table) {
  return (
    <div className="table" role="group" aria-label={t("transcript.table")} tabIndex={0}>
      <table>
        <thead>
          <Row Cell="th" cells={header} />
        </thead>
        {rows.length > 0 && (
          <tbody>
            {rows.map((row, index) => (
              <Row key={index} Cell="td" cells={row} />
            ))}
          </tbody>
        )}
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
          <Cell
            key={index}
            style={{ textAlign: align ?? "start", minWidth: `${Math.min(textOf(tokens).length, MIN_CELL_WIDTH)}ch` }}
          >
            {renderTokens(tokens)}
          </Cell>
        ))}
      </tr>
    );
  },
  ({ cells: a }, { cells: b }) => a.length === b.length && a.every((cell, index) => isSameCell(cell, b[index])),
);

/** The same text has other tokens once a later definition has made a link of it. */
const isSameCell = (a: Tokens.TableCell, b?: Tokens.TableCell) =>
  a.text === b?.text &&
  a.align === b.align &&
  (!a.text.includes("]") || JSON.stringify(a.tokens) === JSON.stringify(b.tokens));
