// Previews images, SVG and Markdown without letting any script in them run.

import { useEffect, useRef, useState, type ReactNode } from "react";
import { t } from "../../core/i18n";
import { Markdown } from "../markdown/Markdown";
import type { WorkspaceId } from "../../core/protocol/types";
import { preview } from "../transfers";
import { visibleControls } from "../../ui/visibleControls";
import { PendingResult } from "../../ui/Split";
import { extensionOf, nameOf } from "./path";

const MAX_PICTURE = 20 << 20;
/** Longer Markdown or SVG is shown only as source. */
const MAX_RENDERED = 512 << 10;
/** The length of a rendered SVG's longer side, in pixels. */
const CANVAS = 1600;

/** Raster image types. A blob of these types cannot run script, even when opened in its own tab. */
const PICTURES = new Map([
  ...["png", "jpeg", "gif", "webp", "avif", "bmp"].map((name) => [name, `image/${name}`] as const),
  ["jpg", "image/jpeg"],
  ["ico", "image/x-icon"],
]);

export const isPicture = (path: string, size: number) => PICTURES.has(extensionOf(path)) && size <= MAX_PICTURE;

export const hasRendering = (path: string, text: string) =>
  ["md", "markdown", "svg"].includes(extensionOf(path)) && text.length > 0 && text.length <= MAX_RENDERED;

interface PictureProps {
  workspace: WorkspaceId;
  path: string;
  /** The picture is fetched again when this changes. */
  version?: string | null;
  otherwise: ReactNode;
}

export function Picture({ workspace, path, version, otherwise }: PictureProps) {
  const [url, setUrl] = useState<string>();
  const [failed, setFailed] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    preview(workspace, path, MAX_PICTURE, signal).then(
      (bytes) => {
        if (signal.aborted) return;
        const made = URL.createObjectURL(new Blob([bytes], { type: PICTURES.get(extensionOf(path)) }));
        signal.addEventListener("abort", () => URL.revokeObjectURL(made));
        setUrl(made);
        setFailed(false);
      },
      () => signal.aborted || setFailed(true),
    );
    return () => controller.abort();
  }, [workspace, path, version]);

  if (failed) return otherwise;
  if (!url) return <PendingResult error={undefined} />;
  return (
    <div className="picture">
      <img src={url} alt={visibleControls(nameOf(path))} onError={() => setFailed(true)} />
    </div>
  );
}

export function Rendering({ path, text }: { path: string; text: string }) {
  if (extensionOf(path) === "svg") return <SvgCanvas key={text} name={visibleControls(nameOf(path))} text={text} />;
  return (
    <div className="split-scroll prose" role="group" aria-label={t("files.preview")} tabIndex={0}>
      <Markdown key={text} text={text} breaks={false} />
    </div>
  );
}

/**
 * Draws an SVG on a canvas, which has no URL to open. An SVG runs no script as an image, but would if opened
 * in its own tab.
 */
function SvgCanvas({ name, text }: { name: string; text: string }) {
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
      canvas.current.getContext("2d")?.drawImage(image, 0, 0, wide * scale, high * scale);
    };
    image.src = `data:image/svg+xml,${encodeURIComponent(text.replace(/\p{Surrogate}/gu, "\ufffd"))}`;
  }, [text]);

  if (failed) return <p className="split-note">{t("files.badDrawing")}</p>;
  return (
    <div className="picture">
      <canvas ref={canvas} width={0} height={0} role="img" aria-label={name} />
    </div>
  );
}
