// Opens an address in a workspace's Browser tool, from anywhere on the workspace's or a conversation's page.

import { useMemo } from "react";
import { useCan, useHost } from "../host/hooks";
import { href, parseRoute, replaceRoute } from "../../core/navigation/route";
import type { ConversationId, WorkspaceId } from "../../core/protocol/types";
import { browserOf } from "./useBrowser";

export { isLocalAddress } from "./localAddress";

/** Returns `undefined` without a workspace, or if this device may not use the browser. */
export function useOpenInBrowser(
  workspace: WorkspaceId | undefined,
  conversation?: ConversationId,
): ((url: string) => void) | undefined {
  const { connection } = useHost();
  const allowed = useCan("browser.watch", "browser");
  return useMemo(() => {
    if (!allowed || !workspace) return undefined;
    return (url) => {
      showBrowser(workspace, conversation);
      void browserOf(connection, workspace).open(conversation, url);
    };
  }, [allowed, connection, workspace, conversation]);
}

/** Opening the tools makes a history entry, and switching between them does not. */
function showBrowser(workspace: WorkspaceId, conversation?: ConversationId): void {
  const route = parseRoute(location.hash);
  if (route.page === "workspace" || (route.page === "conversation" && route.tool)) {
    replaceRoute({ ...route, tool: "browser" });
  } else if (route.page === "conversation") {
    location.assign(href({ ...route, tool: "browser" }));
  } else if (conversation) {
    location.assign(href({ page: "conversation", id: conversation, tool: "browser" }));
  } else {
    location.assign(href({ page: "workspace", id: workspace, tool: "browser" }));
  }
}
