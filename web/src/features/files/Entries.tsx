// Renders one folder's entries as a virtual list.

import { Ellipsis, File, FileSymlink, FileX, Folder as FolderIcon, FolderSymlink } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { VList, type VListHandle } from "virtua";
import { useStore } from "zustand";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { number, size } from "../../core/i18n/format";
import type { FileEntry, WorkspaceId } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { visibleControls } from "../../ui/visibleControls";
import { PendingResult } from "../../ui/Split";
import type { Target } from "./EntryMenu";
import { Folder, MAX_ENTRIES } from "./folder";
import { join } from "./path";
import { usePolling } from "./usePolling";

/** The next page is fetched this many pixels before the end. */
const PREFETCH_DISTANCE = 6_000;

interface Props {
  workspace: WorkspaceId;
  folder: string;
  file: string;
  refreshSignal: number;
  changes: number;
  onFolder: (path: string) => void;
  onFile: (path: string) => void;
  onMenu: (target: Target) => void;
}

function iconOf({ kind, link }: FileEntry) {
  if (kind === "folder") return link ? <FolderSymlink /> : <FolderIcon />;
  if (kind === "file") return link ? <FileSymlink /> : <File />;
  return <FileX />;
}

export function Entries({ workspace, folder: path, file, refreshSignal, changes, onFolder, onFile, onMenu }: Props) {
  const { connection } = useHost();
  const canWrite = useCan("file.rename", "write");
  const [folder] = useState(() => new Folder(connection, { workspace, path }));
  const { entries, next, total, version, error } = useStore(folder.state);
  const list = useRef<VListHandle>(null);
  const applied = useRef(changes);
  useEffect(() => {
    folder.refresh(applied.current !== changes);
    applied.current = changes;
  }, [folder, refreshSignal, changes]);
  useEffect(() => () => folder.close(), [folder]);
  usePolling({ workspace, path }, version, () => void folder.poll());

  if (!entries) return <PendingResult error={error} retry={() => folder.refresh(true)} />;
  if (!entries.length) return <p className="split-note">{t("files.empty")}</p>;

  function onScroll(offset: number) {
    if (list.current && offset + list.current.viewportSize + PREFETCH_DISTANCE > list.current.scrollSize) folder.more();
  }

  return (
    <>
      <VList
        ref={list}
        className="split-scroll"
        role="group"
        aria-label={t("files.entries")}
        data={entries}
        onScroll={onScroll}
      >
        {(entry) => {
          const { kind } = entry;
          const at = join(path, entry.name);
          const name = visibleControls(entry.name);
          return (
            <div className="entry" key={entry.name}>
              <button
                className="entry-open"
                aria-label={name}
                aria-current={at === file}
                disabled={kind === "other"}
                onClick={() => (kind === "folder" ? onFolder(at) : onFile(at))}
              >
                {iconOf(entry)}
                <span className="grow clip">{name}</span>
                {kind === "file" && <span className="soft">{size(entry.size)}</span>}
              </button>
              {(canWrite || kind === "file") && (
                <IconButton
                  icon={Ellipsis}
                  label={t("files.actionsFor", { name })}
                  onClick={() => onMenu({ path: at, kind })}
                />
              )}
            </div>
          );
        }}
      </VList>
      {next && (
        <p className="tally soft">
          {t(entries.length < MAX_ENTRIES ? "files.tally" : "files.tooMany", {
            shown: number(entries.length),
            total: number(total),
          })}
        </p>
      )}
    </>
  );
}
