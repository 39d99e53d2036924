// Loads the Markdown renderer apart from the first screen, which has no use for it. Until then a text is plain.

import { useEffect, type ComponentProps } from "react";
import { create } from "zustand";
import type { Markdown } from "./Markdown";
import { PlainText } from "./PlainText";

/** How long a transcript waits for the renderer, before it shows its text plain. */
const WAIT = 3_000;

const useRenderer = create<{ Renderer?: typeof Markdown; settled: boolean }>(() => ({ settled: false }));
let requested = false;

/** Starts loading the renderer if it is `wanted`. Returns whether there is no longer any need to wait for it. */
export function useMarkdownReady(wanted = true): boolean {
  useEffect(() => {
    if (!wanted || requested) return;
    requested = true;
    const settle = () => useRenderer.setState({ settled: true });
    setTimeout(settle, WAIT);
    // The import retries by itself. It fails only once the host has been upgraded, and a reload then cures it.
    import("./Markdown").then(({ Markdown }) => useRenderer.setState({ Renderer: Markdown, settled: true }), settle);
  }, [wanted]);
  return useRenderer(({ settled }) => settled);
}

export function LazyMarkdown(props: ComponentProps<typeof Markdown>) {
  useMarkdownReady();
  const { Renderer } = useRenderer();
  return Renderer ? <Renderer {...props} /> : <PlainText text={props.text} />;
}
