// The sidebar's links to each workspace's tools, on every host.

import { Folder, GitBranch } from "lucide-react";
import { EachHost, useHostViews, useMachineName } from "../host/allHosts";
import { useHost, useOverview, workspaceName } from "../host/hooks";
import { href, type Route } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { useTools } from "../tools/available";

export function Workspaces({ route }: { route: Route }) {
  if (!useHostViews().some(({ lists }) => lists.workspaces?.length)) return null;
  return (
    <ul className="workspace-links" aria-label={t("tools.workspaces")}>
      <EachHost>
        <Links route={route} />
      </EachHost>
    </ul>
  );
}

function Links({ route }: { route: Route }) {
  const { key: host } = useHost();
  const { workspaces = [] } = useOverview();
  const machine = useMachineName();
  if (!useTools().length) return null;
  const open = route.page === "workspace" && (route.host ?? host) === host ? route.id : undefined;
  return workspaces.map(({ id, name, connection, path, worktree }) => (
    <li key={id}>
      <a
        className="chip"
        href={href({ page: "workspace", id, host })}
        title={path}
        aria-current={id === open && "page"}
      >
        {worktree ? <GitBranch /> : <Folder />}
        <span className="clip">{workspaceName({ name, connection: connection ?? machine ?? null })}</span>
      </a>
    </li>
  ));
}
