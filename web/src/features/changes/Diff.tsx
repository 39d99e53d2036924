// Renders a diff as a virtual list of lines that wrap to fit a phone.

import { useMemo, type ReactNode } from "react";
import { VList } from "virtua";
import { Styled } from "../syntax/Styled";
import type { Styles } from "../syntax/styles";
import { useDiffStyles } from "../syntax/useStyles";
import { t } from "../../core/i18n";
import { truncateText } from "../../core/protocol/utf8";
import { visibleControls } from "../../ui/visibleControls";
import { SIGNS, type Line } from "./patch";
import type { Picked } from "./quotation";
import "./diff.css";

/** Longer lines, such as those of a minified file, are truncated. */
const MAX_LINE = 4_000;

interface Props {
  lines: Line[];
  /** The file's path, whose name chooses the syntax colours. */
  path?: string;
  picked?: Picked;
  onPick?: (index: number) => void;
  /** Renders what goes under a line, such as comments. */
  below?: (index: number) => ReactNode;
  /** Renders the buttons at the end of a hunk's heading. */
  hunkActions?: (index: number) => ReactNode;
}

export function Diff({ lines, path = "", picked, onPick, below, hunkActions }: Props) {
  const rows = useMemo(() => lines.map(withSign), [lines]);
  const stylesOf = useDiffStyles(path, rows);
  const digits = String(lines.reduce((most, { number = 0 }) => Math.max(most, number), 0)).length;

  function row(line: Line, index: number) {
    if (line.number === undefined) {
      const isHunk = line.kind === "hunk";
      return (
        <div className="diff-gap" data-kind={line.kind}>
          <span className="grow clip">{isHunk ? `⋯ ${visibleControls(line.text)}` : t("diff.unended")}</span>
          {isHunk && hunkActions?.(index)}
        </div>
      );
    }
    const isPicked = picked !== undefined && index >= picked[0] && index <= picked[1];
    const Gutter = onPick ? "button" : "span";
    return (
      // Keyboard users pick a line with its number button. A tap anywhere on the line picks it too,
      // unless text is selected.
      <div
        className="diff-line"
        data-kind={line.kind}
        data-picked={onPick && isPicked}
        onClick={() => getSelection()?.isCollapsed !== false && onPick?.(index)}
      >
        <Gutter
          className="diff-number"
          style={{ width: `${digits + 2}ch` }}
          {...(onPick && { "aria-pressed": isPicked, "aria-label": t("diff.pick", { number: line.number }) })}
        >
          {line.number}
        </Gutter>
        <span className="diff-sign">{SIGNS[line.kind]}</span>
        <Text text={line.text} styles={stylesOf(index)?.subarray(1)} />
      </div>
    );
  }

  return (
    <VList className="diff split-scroll" role="group" aria-label={t("diff.label")} tabIndex={0} data={lines}>
      {(line, index) => (
        <div key={index}>
          {row(line, index)}
          {below && <div className="diff-below">{below(index)}</div>}
        </div>
      )}
    </VList>
  );
}

const withSign = ({ kind, text }: Line) => (kind === "hunk" ? "@@" : kind === "unended" ? "\\" : SIGNS[kind] + text);

function Text({ text, styles }: { text: string; styles?: Styles }) {
  const shown = truncateText(text, MAX_LINE);
  return (
    <span className="grow verbatim">
      <Styled text={shown} styles={styles} escape={visibleControls} />
      {shown !== text && <i> {t("diff.longLine", { count: text.length - shown.length })}</i>}
    </span>
  );
}
