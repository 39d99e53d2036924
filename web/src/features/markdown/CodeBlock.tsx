// Renders a code block, or the diagram that it describes. Its Copy button copies the whole block, even if the
// reply is only partly fetched.

import { Code, Eye } from "lucide-react";
import type { MarkedToken, Token, Tokens } from "marked";
import { createContext, memo, useContext, useMemo, useRef, useState } from "react";
import { Styled } from "../syntax/Styled";
import type { Styles } from "../syntax/styles";
import { useCodeStyles } from "../syntax/useStyles";
import { t } from "../../core/i18n";
import { CopyButton } from "../../ui/Copy";
import { IconButton } from "../../ui/IconButton";
import { useNear } from "../../ui/useNear";
import { decodeEntities } from "./entities";
import { runs } from "./runs";
import { parse } from "./syntax";
import { useDiagram } from "./useDiagram";

/** A diagram shrinks to fit down to this fraction of its size. Below that it scrolls, to stay legible. */
const MIN_SCALE = 0.55;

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
  const whole = source && (async () => (codeBlocks(parse(await source()) ?? [])[index] ?? token).text);
  return { token, whole };
}

const infoOf = ({ lang = "" }: Tokens.Code) => decodeEntities(lang);

/** The first word after the fence, as in `ts title="app.ts"`, `rust,ignore` or `ts:src/app.ts`. */
export const languageOf = (token: Tokens.Code) => /^[^\s,:{]*/.exec(infoOf(token))?.[0].toLowerCase() ?? "";

/** Whether the closing fence has arrived. */
export const isClosed = ({ raw }: Tokens.Code) => /\n\s*(```+|~~~+)$/.test(raw.trimEnd().slice(-100));

export function CodeBlock({ token }: { token: Tokens.Code }) {
  const cut = useContext(CutBlock);
  const copied = cut?.token === token ? cut.whole : token.text;
  const language = languageOf(token);
  const drawn = useDiagram(language === "mermaid" && isClosed(token) ? token.text : undefined);
  const [damaged, setDamaged] = useState<string>();
  const diagram = drawn?.src === damaged ? undefined : drawn;
  const [showsSource, setShowsSource] = useState(false);
  return (
    <div className="code">
      <header>
        <span className="grow clip">{infoOf(token)}</span>
        {diagram && (
          <IconButton
            icon={showsSource ? Eye : Code}
            label={t(showsSource ? "markdown.showDiagram" : "markdown.showSource")}
            onClick={() => setShowsSource(!showsSource)}
          />
        )}
        {copied !== undefined && <CopyButton text={copied} />}
      </header>
      {diagram && !showsSource ? (
        <div className="diagram" role="group" aria-label={t("markdown.diagram")} tabIndex={0}>
          <img
            {...diagram}
            alt={t("markdown.diagram")}
            style={{ minWidth: diagram.width * MIN_SCALE }}
            onError={() => setDamaged(diagram.src)}
          />
        </div>
      ) : (
        <Source language={language} code={token.text} />
      )}
    </div>
  );
}

const Source = memo(function Source({ language, code }: { language: string; code: string }) {
  const styles = useCodeStyles(language, code);
  return (
    <pre role="group" aria-label={t("transcript.code")} tabIndex={0}>
      {runs(code).map(({ from, to }) => (
        <Run key={from} text={code.slice(from, to)} from={from} styles={styles} />
      ))}
    </pre>
  );
});

/** Colours multiply a run's elements, so it takes new ones only while it is near the screen. */
const Run = memo(function Run({ text, from, styles }: { text: string; from: number; styles?: Styles }) {
  const element = useRef<HTMLElement>(null);
  const near = useNear(element, from === 0);
  const [kept, setKept] = useState<Styles>();
  // A copy, because a view would keep every version of a growing block's styles in memory.
  const latest = useMemo(
    () => (near ? styles?.slice(from, from + text.length) : undefined),
    [near, styles, from, text.length],
  );
  if (latest && latest !== kept) setKept(latest);
  return (
    <code ref={element}>
      <Styled text={text} styles={near ? latest : kept} />
    </code>
  );
});
