// Shows a workspace's tools on their own page, which needs no conversation or agent.

import { useOverview, workspaceName } from "../host/hooks";
import { replaceRoute, type Tool } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import type { WorkspaceId } from "../../core/protocol/types";
import { Back, Denied, Empty, Loading, Page } from "../../ui/Page";
import { useTools } from "./available";
import { ToolPanel } from "./ToolPanel";

export function WorkspacePage({ id, tool }: { id: WorkspaceId; tool?: Tool }) {
  const { workspaces } = useOverview();
  const tools = useTools();
  const workspace = workspaces?.find((it) => it.id === id);
  if (!workspace || !tools.length) {
    return (
      <Page title={workspace?.name ?? t("tools.workspace")}>
        {workspace && <Denied scope="read" />}
        {!workspace && workspaces && <Empty title={t("tools.gone")} hint={t("tools.goneHint")} />}
        {!workspaces && <Loading />}
      </Page>
    );
  }
  return (
    <ToolPanel
      workspace={workspace}
      tool={tools.find((it) => it === tool) ?? tools[0]}
      onChoose={(tool) => replaceRoute({ page: "workspace", id, tool })}
      title={
        <>
          <Back />
          <div className="grow">
            <h1 className="clip">{workspaceName(workspace)}</h1>
            <p className="tool-path soft clip">{workspace.path}</p>
          </div>
        </>
      }
    />
  );
}
