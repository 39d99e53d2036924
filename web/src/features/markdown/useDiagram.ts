// Turns a Mermaid diagram into an image. As an image, an SVG runs no script and fetches nothing.

import { useMemo } from "react";
import { Renderer } from "../background/renderer";
import { useRendered } from "../background/useRendered";
import { svgUrl } from "../../ui/SvgCanvas";
import { useDark } from "../../ui/useDark";

/** A longer diagram is shown as its source. */
const MAX_DIAGRAM = 20_000;
/** So is one whose longer side has more pixels. */
const MAX_SIDE = 20_000;

const renderer = new Renderer<{ dark: boolean }, string>(
  () => new Worker(new URL("./diagram.worker.ts", import.meta.url), { type: "module" }),
);

/** Returns `undefined` until the diagram is drawn, and if it cannot be. */
export function useDiagram(source: string | undefined) {
  const wanted = source !== undefined && source.length <= MAX_DIAGRAM;
  const rendered = useRendered(renderer, { dark: useDark() }, wanted ? source : undefined);
  const svg = rendered?.text === source ? rendered?.result : undefined;
  return useMemo(() => {
    const [, , width = 0, height = 0] =
      /viewBox="([^"]*)"/
        .exec(svg ?? "")?.[1]
        ?.split(" ")
        .map(Number) ?? [];
    const fits = [width, height].every((side) => side > 0 && side <= MAX_SIDE);
    return svg && fits ? { src: svgUrl(svg), width: Math.ceil(width), height: Math.ceil(height) } : undefined;
  }, [svg]);
}
