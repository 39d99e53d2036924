// Draws an SVG on a canvas, which has no URL to open. An SVG runs no script as an image, but would if opened
// in its own tab.

import { useEffect, useRef, useState, type ReactNode } from "react";

/** The length of the canvas's longer side, in pixels. */
const CANVAS = 1600;

export const svgUrl = (text: string) =>
  `data:image/svg+xml,${encodeURIComponent(text.replace(/\p{Surrogate}/gu, "\ufffd"))}`;

/** `otherwise` is shown if the text is not an SVG. The style `--natural-width` is the drawing's own width. */
export function SvgCanvas({ name, text, otherwise }: { name: string; text: string; otherwise: ReactNode }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [failed, setFailed] = useState(false);
  useEffect(() => {
    const image = new Image();
    image.onerror = () => setFailed(true);
    image.onload = () => {
      if (!canvas.current) return;
      const wide = image.naturalWidth || CANVAS;
      const high = image.naturalHeight || CANVAS;
      const scale = CANVAS / Math.max(wide, high);
      Object.assign(canvas.current, { width: Math.ceil(wide * scale), height: Math.ceil(high * scale) });
      canvas.current.style.setProperty("--natural-width", `${wide}px`);
      canvas.current.getContext("2d")?.drawImage(image, 0, 0, wide * scale, high * scale);
    };
    image.src = svgUrl(text);
  }, [text]);

  return failed ? otherwise : <canvas ref={canvas} width={0} height={0} role="img" aria-label={name} />;
}
