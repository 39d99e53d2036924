// The list side of the Files panel: breadcrumbs, search by name, and the buttons that add files.

import { FilePlus, FolderPlus, Plus, Search, Upload } from "lucide-react";
import { Fragment, useLayoutEffect, useRef, useState } from "react";
import { useStore } from "zustand";
import { useCan, useChange } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Workspace } from "../../core/protocol/types";
import { FilePicker } from "../../ui/FilePicker";
import { IconButton } from "../../ui/IconButton";
import { visibleControls } from "../../ui/visibleControls";
import { MenuItem } from "../../ui/MenuItem";
import { Sheet } from "../../ui/Sheet";
import type { Edits } from "./edits";
import { Entries } from "./Entries";
import type { Target } from "./EntryMenu";
import { FileMatches } from "./FileMatches";
import { NameSheet } from "./NameSheet";
import { join } from "./path";
import { PathRow } from "./PathRow";

interface Props {
  workspace: Workspace;
  folder: string;
  file: string;
  edits: Edits;
  refreshSignal: number;
  changes: number;
  onFolder: (path: string) => void;
  onFile: (path: string) => void;
  onMenu: (target: Target) => void;
  onUpload: (files: File[]) => void;
  onChanged: () => void;
}

export function Explorer({ workspace: { id: workspace, name }, edits, onUpload, onChanged, ...place }: Props) {
  const { folder, file, onFolder, onFile } = place;
  const canWrite = useCan("file.create", "write");
  const change = useChange();
  const [query, setQuery] = useState("");
  const [adding, setAdding] = useState<"menu" | "newFile" | "newFolder">();
  const shown = useStore(edits.all) ?? [];
  const unsaved = [...new Set([...shown, ...useStore(edits.others)].map(({ path }) => path))];

  async function create(entry: string) {
    const path = join(folder, entry);
    await change("file.create", { workspace, path, folder: adding === "newFolder" });
    onChanged();
    if (adding === "newFile") onFile(path);
  }

  return (
    <div className="explorer">
      <div className="strip">
        <Breadcrumbs
          root={name}
          folder={folder}
          onFolder={(path) => {
            setQuery("");
            onFolder(path);
          }}
        />
        {canWrite && (
          <>
            <FilePicker icon={Upload} label={t("files.upload")} onFiles={onUpload} />
            <IconButton icon={Plus} label={t("files.new")} onClick={() => setAdding("menu")} />
          </>
        )}
      </div>
      <label className="search">
        <Search />
        <input
          type="search"
          aria-label={t("files.find")}
          placeholder={t("files.find")}
          autoCapitalize="none"
          spellCheck={false}
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      </label>
      {query.trim() ? (
        <FileMatches workspace={workspace} query={query.trim()} version={place.changes} file={file} onFile={onFile} />
      ) : (
        <Entries key={folder} workspace={workspace} {...place} />
      )}
      {unsaved.length > 0 && !query && (
        <section className="unsaved" aria-label={t("files.unsaved")}>
          {unsaved.map((path) => (
            <PathRow key={path} path={path} current={path === file} onOpen={onFile}>
              <span className="tag wary">{t("files.unsaved")}</span>
            </PathRow>
          ))}
        </section>
      )}
      {adding === "menu" && (
        <Sheet
          title={t("files.newIn", { folder: visibleControls(folder || name) })}
          onClose={() => setAdding(undefined)}
        >
          <div className="card">
            <MenuItem icon={FilePlus} label={t("files.newFile")} onClick={() => setAdding("newFile")} />
            <MenuItem icon={FolderPlus} label={t("files.newFolder")} onClick={() => setAdding("newFolder")} />
          </div>
        </Sheet>
      )}
      {adding && adding !== "menu" && (
        <NameSheet
          title={t(`files.${adding}`)}
          verb={t("files.create")}
          act={create}
          onClose={() => setAdding(undefined)}
        />
      )}
    </div>
  );
}

function Breadcrumbs({ root, folder, onFolder }: { root: string } & Pick<Props, "folder" | "onFolder">) {
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    row.current?.scrollTo({ left: row.current.scrollWidth });
  }, [folder]);
  const names = folder ? folder.split("/") : [];
  return (
    <div className="crumbs" ref={row} role="group" aria-label={t("files.location")}>
      {[root, ...names].map((name, depth) => (
        <Fragment key={depth}>
          {depth > 0 && <span aria-hidden>/</span>}
          <button aria-current={depth === names.length} onClick={() => onFolder(names.slice(0, depth).join("/"))}>
            {visibleControls(name)}
          </button>
        </Fragment>
      ))}
    </div>
  );
}
