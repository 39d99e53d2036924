// The files of a workspace whose paths hold some text.

import { File } from "lucide-react";
import type { ReactNode } from "react";
import { useQuery } from "../app/host";
import { t } from "../i18n";
import type { WorkspaceId } from "../protocol/types";
import { Awaited } from "../ui/Split";
import { folderOf, legible, nameOf } from "./path";

/** The host stops at this many. */
const MAX_FOUND = 50;

interface Props {
  workspace: WorkspaceId;
  query: string;
  version: number;
  file: string;
  onFile: (path: string) => void;
}

export function Found({ workspace, query, version, file, onFile }: Props) {
  const { value: paths, error } = useQuery("workspace.find", { workspace, query }, version);
  if (!paths) return <Awaited error={error} />;
  if (!paths.length) return <p className="split-note">{t("files.noneFound")}</p>;
  return (
    <div className="split-scroll" role="group" aria-label={t("files.found")}>
      {paths.map((path) => (
        <PathRow key={path} path={path} current={path === file} onOpen={onFile} />
      ))}
      {paths.length >= MAX_FOUND && <p className="split-note">{t("files.moreFound")}</p>}
    </div>
  );
}

interface RowProps {
  path: string;
  current: boolean;
  onOpen: (path: string) => void;
  children?: ReactNode;
}

export function PathRow({ path, current, onOpen, children }: RowProps) {
  return (
    <div className="entry">
      <button className="entry-open" aria-label={legible(path)} aria-current={current} onClick={() => onOpen(path)}>
        <File />
        <PathName path={path} />
        {children}
      </button>
    </div>
  );
}

export function PathName({ path, hint = legible(folderOf(path)) }: { path: string; hint?: string }) {
  return (
    <span className="grow">
      <span className="clip">{legible(nameOf(path))}</span>
      {hint && <span className="soft clip">{hint}</span>}
    </span>
  );
}
