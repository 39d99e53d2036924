// Draws a text with its syntax colours and changed words.

import { memo, type ReactNode } from "react";
import { CHANGED, classOf, COLOURS, type Styles } from "./styles";
import "./syntax.css";

interface Props {
  text: string;
  styles?: Styles;
  /** Rewrites each part of the text for display. */
  escape?: (text: string) => string;
}

export const Styled = memo(
  function Styled({ text, styles, escape = (it) => it }: Props) {
    if (!styles) return escape(text);
    const parts: ReactNode[] = [];
    for (let from = 0, to = 1; from < text.length; from = to++) {
      const style = styles[from] ?? 0;
      while (to < text.length && (styles[to] ?? 0) === style) to++;
      const part = escape(text.slice(from, to));
      const colour = COLOURS[style - 1];
      if (style === CHANGED) parts.push(<mark key={from}>{part}</mark>);
      else if (!colour) parts.push(part);
      else {
        parts.push(
          <span key={from} className={classOf(colour)}>
            {part}
          </span>,
        );
      }
    }
    return parts;
  },
  // A growing block gets new styles again and again, most of which are the same as before.
  (a, b) => a.text === b.text && a.escape === b.escape && areEqual(a.styles, b.styles),
);

const areEqual = (a?: Styles, b?: Styles) =>
  a?.length === b?.length && (!a || a.every((style, index) => style === b?.[index]));
