// Shows the diff of a tool call or a permission request. Every character shows, since the user may approve it.

import { memo, useContext, useMemo, useRef } from "react";
import { withinWorkspace } from "../place/addresses";
import { PlaceContext } from "../place/context";
import { FileLink } from "../place/FileLink";
import { Styled } from "../syntax/Styled";
import type { Styles } from "../syntax/styles";
import { useDiffStyles } from "../syntax/useStyles";
import { t } from "../../core/i18n";
import { useApproached } from "../../ui/useNear";
import { escapeInvisible, visibleControls } from "../../ui/visibleControls";
import { splitFiles, type FileRows } from "./toolPatch";
import "../../ui/listing.css";

/** Lines get their colours in groups of this many, as they come near the screen. */
const GROUP = 50;
/** After this many lines, the rest of a file's diff is plain text. */
const MAX_STYLED_ROWS = 5_000;
const TONES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

export const ToolDiff = memo(function ToolDiff({ text, label }: { text: string; label: string }) {
  const files = useMemo(() => splitFiles(text), [text]);
  return (
    <pre className="listing" role="group" aria-label={label} tabIndex={0}>
      {files.map((file, index) => (
        <File key={index} {...file} />
      ))}
    </pre>
  );
});

function File({ path, isNew, rows }: FileRows) {
  const place = useContext(PlaceContext);
  const styled = useMemo(() => rows.slice(0, MAX_STYLED_ROWS), [rows]);
  const stylesOf = useDiffStyles(path ?? "", styled);
  // After a symbolic link, ".." can lead anywhere, so such a path is shown as it is.
  const inside =
    place && path && !path.split("/").includes("..") ? withinWorkspace(path, { root: place.root }) : undefined;
  const starts = Array.from({ length: Math.ceil(styled.length / GROUP) }, (_, index) => index * GROUP);
  return (
    <>
      {path && (
        <span className="listing-file">
          {inside ? <FileLink path={inside}>{visibleControls(inside)}</FileLink> : visibleControls(path)}
          {isNew && <i> {t("changes.kind.untracked")}</i>}
        </span>
      )}
      {starts.map((start) => (
        <Group key={start} start={start} rows={styled.slice(start, start + GROUP)} stylesOf={stylesOf} />
      ))}
      {rows.length > styled.length && <span>{escapeInvisible(rows.slice(styled.length).join("\n"))}</span>}
    </>
  );
}

interface GroupProps {
  start: number;
  rows: string[];
  stylesOf: (index: number) => Styles | undefined;
}

function Group({ start, rows, stylesOf }: GroupProps) {
  const element = useRef<HTMLElement>(null);
  const near = useApproached(element, start === 0);
  return (
    <code ref={element}>
      {near ? (
        rows.map((row, index) => (
          <span key={index} className={TONES[row.charAt(0)]}>
            <Styled text={row || " "} styles={stylesOf(start + index)} escape={escapeInvisible} />
          </span>
        ))
      ) : (
        <span>{escapeInvisible(rows.join("\n"))}</span>
      )}
    </code>
  );
}
