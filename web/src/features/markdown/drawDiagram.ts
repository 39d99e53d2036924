// Draws Mermaid diagrams as SVG, in a worker. Mermaid loads each kind of diagram on demand.

import mermaid, { MermaidError } from "mermaid";
import type { Job } from "../background/messages";

/** The page draws the SVG on its own thread, so a larger one is refused. */
const MAX_SVG = 300_000;
const BAD_SOURCE = ["SYNTAX", "SEMANTIC", "UNSUPPORTED_DIAGRAM", "LIMIT"];

export async function prepare({ options, text }: Job<{ dark: boolean }>) {
  mermaid.initialize({ securityLevel: "strict", theme: options.dark ? "dark" : "default" });
  try {
    await mermaid.prepare(text);
  } catch (error) {
    if (error instanceof MermaidError && BAD_SOURCE.includes(error.code)) return () => null;
    throw error;
  }
  return () => {
    const { svg } = mermaid.renderSync(text);
    return svg.length > MAX_SVG ? null : svg;
  };
}
