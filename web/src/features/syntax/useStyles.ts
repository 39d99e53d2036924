// The hooks that give code and diffs their styles. The text shows plain until they arrive.

import { useMemo } from "react";
import { Renderer } from "../background/renderer";
import { useRendered } from "../background/useRendered";
import { MAX_COLOURED, type StyleOptions, type Styles } from "./styles";

const PLAIN = /^(|te?xt|plain(text)?|output|log|mermaid|math)$/i;

const renderer = new Renderer<StyleOptions, Styles>(
  () => new Worker(new URL("./styles.worker.ts", import.meta.url), { type: "module" }),
);

/** While `code` grows, the styles may cover only its beginning. */
export function useCodeStyles(language: string, code: string): Styles | undefined {
  const wanted = !PLAIN.test(language) && code.length <= MAX_COLOURED;
  const rendered = useRendered(renderer, { language }, wanted ? code : undefined);
  // The last line may have been the start of the closing fence, which has since left the text.
  const settled = rendered?.text.slice(0, rendered.text.lastIndexOf("\n") + 1);
  return settled !== undefined && code.startsWith(settled) ? (rendered?.result ?? undefined) : undefined;
}

/** `rows` are the lines of one file's diff, with their signs. Returns a getter of one row's styles. */
export function useDiffStyles(path: string, rows: string[]): (index: number) => Styles | undefined {
  const { text, starts } = useMemo(() => {
    const starts = [0];
    for (const row of rows) starts.push((starts.at(-1) ?? 0) + row.length + 1);
    return { text: rows.join("\n"), starts };
  }, [rows]);
  const rendered = useRendered(renderer, { language: path, diff: true }, text);
  const styles = rendered?.text === text ? rendered.result : undefined;
  return (index) => styles?.subarray(starts[index], starts[index + 1]);
}
