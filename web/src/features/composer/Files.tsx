// The files attached to a draft, each with the progress of its upload.

import { X } from "lucide-react";
import { useStore } from "zustand";
import { useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import { StorageError } from "../../core/storage/database";
import type { ChosenFile } from "../../core/storage/shapes";
import type { DraftEditor } from "../../core/sync/draft";
import { Problem } from "../../ui/Page";

export function Files({ files, editor }: { files: ChosenFile[]; editor: DraftEditor }) {
  return (
    <ul className="files">
      {files.map((file) => (
        // The key is the same for both versions of a photo, so that its switch keeps the focus.
        <File key={file.scaled === false ? file.other?.id : file.id} file={file} editor={editor} />
      ))}
    </ul>
  );
}

function File({ file, editor }: { file: ChosenFile; editor: DraftEditor }) {
  const { uploads } = useHost().outbox;
  const stored = useStore(uploads.stored, (all) => all[file.id] ?? 0);
  const failure = useStore(uploads.failures, (all) => all[file.id]);
  const original = file.scaled ? file.other : file;
  return (
    <li>
      <button
        className="chip"
        aria-label={t("composer.detach", { name: file.name })}
        data-guarded
        onClick={() => editor.detach(file)}
      >
        <span className="clip">{file.name}</span>
        <span className="soft">{size(file.size)}</span>
        <X />
      </button>
      {file.other && original && (
        <button className="chip" aria-pressed={!file.scaled} onClick={() => editor.swap(file)}>
          {t("composer.original", { size: size(original.size) })}
        </button>
      )}
      <Problem error={failure instanceof StorageError ? t("outbox.file") : failure} />
      {!failure && stored < file.size && (
        <progress aria-label={t("composer.uploading", { name: file.name })} max={file.size} value={stored} />
      )}
    </li>
  );
}
