// Renders Markdown as React elements. It never builds HTML from the text, and loads nothing remote.

import type { Links } from "marked";
import { memo, useState } from "react";
import { CutBlock, cutBlock } from "./CodeBlock";
import { Pieces } from "./pieces";
import { PlainText } from "./PlainText";
import { parse } from "./syntax";
import { renderTokens } from "./tokens";
import "./markdown.css";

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
  const links = pieces.links(text);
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
          links={links && source.includes("]") ? links : undefined}
          cut={cut && index === last ? { whole: wholePiece } : undefined}
        />
      ))}
    </div>
  );
}

const Piece = memo(function Piece({ text, breaks, links, cut }: Props & { links?: Links }) {
  const tokens = parse(text, breaks, links);
  if (!tokens) return <PlainText text={text} />;
  return <CutBlock value={cut && cutBlock(tokens, cut.whole)}>{renderTokens(tokens)}</CutBlock>;
});
