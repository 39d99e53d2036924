// Markdown as React elements. No HTML is ever built from the text, and nothing remote is loaded.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { Fragment, memo, useState, type ReactNode } from "react";
import { t } from "../i18n";
import { CopyButton } from "../ui/Copy";
import { Pieces } from "./pieces";
import "./markdown.css";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };

/** `text` may only grow. Give it a new key when it is replaced. Without `breaks`, a paragraph's lines run on. */
export function Markdown({ text, breaks = true }: { text: string; breaks?: boolean }) {
  const [pieces] = useState(() => new Pieces());
  return (
    <div className="markdown">
      {pieces.of(text).map((source, index) => (
        <Piece key={index} source={source} breaks={breaks} />
      ))}
    </div>
  );
}

const Piece = memo(function Piece({ source, breaks }: { source: string; breaks: boolean }) {
  return parse(source, breaks);
});

function parse(source: string, breaks: boolean): ReactNode {
  try {
    return all(Lexer.lex(source, { gfm: true, breaks }));
  } catch {
    // Thousands of nested quotations overflow the parser's stack.
    return <p className="verbatim">{source}</p>;
  }
}

const all = (tokens: Token[]) =>
  tokens.map((token, index) => <Fragment key={index}>{one(token as MarkedToken)}</Fragment>);

function one(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return (
        <p role="heading" aria-level={Math.min(token.depth + 1, 6)}>
          {all(token.tokens)}
        </p>
      );
    case "text":
      return token.tokens ? all(token.tokens) : token.text.replace(/&(#?\w+);/g, entity);
    case "escape":
      return token.text;
    case "strong":
      return <strong>{all(token.tokens)}</strong>;
    case "em":
      return <em>{all(token.tokens)}</em>;
    case "del":
      return <del>{all(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(token.href, t("transcript.image", { alt: token.text || token.href }));
    case "code":
      return code(token);
    case "table":
      return table(token);
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

const entity = (whole: string, name: string) => (Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : undefined) ?? whole;

function link(href: string, children: ReactNode) {
  if (!SAFE_LINK.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function code({ text, lang }: Tokens.Code) {
  return (
    <div className="code">
      <header>
        <span className="clip">{lang}</span>
        <CopyButton text={text} />
      </header>
      <pre role="group" aria-label={t("transcript.code")} tabIndex={0}>
        <code>{text}</code>
      </pre>
    </div>
  );
}

function table({ header, rows }: Tokens.Table) {
  const cells = (Cell: "th" | "td", row: Tokens.TableCell[]) =>
    row.map(({ tokens, align }, index) => (
      <Cell key={index} style={{ textAlign: align ?? "start" }}>
        {all(tokens)}
      </Cell>
    ));
  return (
    <div className="table" role="group" aria-label={t("transcript.table")} tabIndex={0}>
      <table>
        <thead>
          <tr>{cells("th", header)}</tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>{cells("td", row)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
