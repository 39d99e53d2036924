// Takes files that are dropped anywhere on the panel.

import { useState, type DragEvent, type ReactNode } from "react";
import { t } from "../../core/i18n";
import { toast } from "../../ui/Toasts";

interface Props {
  /** What to call the place that they will go. */
  folder: string;
  /** Without it, a drop does nothing. */
  onFiles?: (files: File[]) => void;
  children: ReactNode;
}

/** Left alone, the editor would paste a dropped file and the browser would leave the page for it. */
function claim(event: DragEvent): boolean {
  if (!event.dataTransfer.types.includes("Files")) return false;
  event.preventDefault();
  event.stopPropagation();
  return true;
}

export function DropZone({ folder, onFiles, children }: Props) {
  const [over, setOver] = useState(false);

  function drop(event: DragEvent) {
    setOver(false);
    if (!claim(event) || !onFiles) return;
    const items = [...event.dataTransfer.items];
    const plain = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
    if (plain.length < items.length) toast(t("files.noFolders"));
    onFiles(plain.flatMap((item) => item.getAsFile() ?? []));
  }

  return (
    <div
      className="explorer"
      onDragOverCapture={(event) => setOver(claim(event))}
      onDragLeave={() => setOver(false)}
      onDropCapture={drop}
    >
      {children}
      {over && onFiles && <p className="dropping">{t("files.drop", { folder })}</p>}
    </div>
  );
}
