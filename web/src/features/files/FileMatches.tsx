// Lists the workspace's files whose paths match a search.

import { useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { WorkspaceId } from "../../core/protocol/types";
import { PendingResult } from "../../ui/Split";
import { PathRow } from "./PathRow";

/** The host returns at most this many results. */
const MAX_FOUND = 50;

interface Props {
  workspace: WorkspaceId;
  query: string;
  version: number;
  file: string;
  onFile: (path: string) => void;
}

export function FileMatches({ workspace, query, version, file, onFile }: Props) {
  const { value: paths, error } = useQuery("workspace.find", { workspace, query }, version);
  if (!paths) return <PendingResult error={error} />;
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
