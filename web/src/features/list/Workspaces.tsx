// The sidebar's links to each workspace's tools.

import { Folder, GitBranch } from "lucide-react";
import { useOverview, workspaceName } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import type { WorkspaceId } from "../../core/protocol/types";
import { useTools } from "../tools/available";

export function Workspaces({ open }: { open?: WorkspaceId }) {
  const { workspaces } = useOverview();
  const tools = useTools();
  if (!workspaces?.length || !tools.length) return null;
  return (
    <ul className="workspace-links" aria-label={t("tools.workspaces")}>
      {workspaces.map(({ id, name, connection, path, worktree }) => (
        <li key={id}>
          <a className="chip" href={href({ page: "workspace", id })} title={path} aria-current={id === open && "page"}>
            {worktree ? <GitBranch /> : <Folder />}
            <span className="clip">{workspaceName({ name, connection })}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}
