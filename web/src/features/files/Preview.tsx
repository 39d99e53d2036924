// Previews images, SVG and Markdown without letting any script in them run.

import { useEffect, useState, type ReactNode } from "react";
import { t } from "../../core/i18n";
import { useHost } from "../host/hooks";
import { Markdown } from "../markdown/Markdown";
import { PlaceProvider } from "../place/PlaceProvider";
import type { WorkspaceId } from "../../core/protocol/types";
import { preview } from "../transfers";
import { visibleControls } from "../../ui/visibleControls";
import { PendingResult } from "../../ui/Split";
import { SvgCanvas } from "../../ui/SvgCanvas";
import { extensionOf, folderOf, nameOf, PICTURE_TYPES } from "./path";

const MAX_PICTURE = 20 << 20;
/** Longer Markdown or SVG is shown only as source. */
const MAX_RENDERED = 512 << 10;

export const isPicture = (path: string, size: number) => PICTURE_TYPES.has(extensionOf(path)) && size <= MAX_PICTURE;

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
  const { connection } = useHost();
  const [url, setUrl] = useState<string>();
  const [failed, setFailed] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    preview(connection, workspace, path, MAX_PICTURE, signal).then(
      (bytes) => {
        if (signal.aborted) return;
        const made = URL.createObjectURL(new Blob([bytes], { type: PICTURE_TYPES.get(extensionOf(path)) }));
        signal.addEventListener("abort", () => URL.revokeObjectURL(made));
        setUrl(made);
        setFailed(false);
      },
      () => signal.aborted || setFailed(true),
    );
    return () => controller.abort();
  }, [connection, workspace, path, version]);

  if (failed) return otherwise;
  if (!url) return <PendingResult error={undefined} />;
  return (
    <div className="picture">
      <img src={url} alt={visibleControls(nameOf(path))} onError={() => setFailed(true)} />
    </div>
  );
}

export function Rendering({ workspace, path, text }: { workspace: WorkspaceId; path: string; text: string }) {
  if (extensionOf(path) === "svg") {
    const refusal = <p className="split-note">{t("files.badDrawing")}</p>;
    return (
      <div className="picture">
        <SvgCanvas key={text} name={visibleControls(nameOf(path))} text={text} otherwise={refusal} />
      </div>
    );
  }
  return (
    <div className="split-scroll prose" role="group" aria-label={t("files.preview")} tabIndex={0}>
      <PlaceProvider workspace={workspace} folder={folderOf(path)}>
        <Markdown key={text} text={text} breaks={false} />
      </PlaceProvider>
    </div>
  );
}
