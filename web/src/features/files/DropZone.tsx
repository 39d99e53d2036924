// Accepts files that are dropped anywhere on the Files panel.

import { useState, type DragEvent, type ReactNode } from "react";
import { t } from "../../core/i18n";
import { toast } from "../../ui/Toasts";

interface Props {
  /** The name shown for the destination folder. */
  folder: string;
  /** Called with the dropped files. If it is missing, a drop does nothing. */
  onFiles?: (files: File[]) => void;
  children: ReactNode;
}

/**
 * Intercepts a file drag. By default the editor would paste the file and the browser would navigate to it.
 */
function interceptFiles(event: DragEvent): boolean {
  if (!event.dataTransfer.types.includes("Files")) return false;
  event.preventDefault();
  event.stopPropagation();
  return true;
}

export function DropZone({ folder, onFiles, children }: Props) {
  const [over, setOver] = useState(false);

  function drop(event: DragEvent) {
    setOver(false);
    if (!interceptFiles(event) || !onFiles) return;
    const items = [...event.dataTransfer.items];
    const plain = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
    if (plain.length < items.length) toast(t("files.noFolders"));
    onFiles(plain.flatMap((item) => item.getAsFile() ?? []));
  }

  return (
    <div
      className="explorer"
      onDragOverCapture={(event) => setOver(interceptFiles(event))}
      onDragLeave={() => setOver(false)}
      onDropCapture={drop}
    >
      {children}
      {over && onFiles && <p className="dropping">{t("files.drop", { folder })}</p>}
    </div>
  );
}
