// Opens an address in a workspace's Browser tool, from anywhere on the workspace's or a conversation's page.

import { useMemo } from "react";
import { useCan, useHost } from "../host/hooks";
import { href, parseRoute, replaceRoute } from "../../core/navigation/route";
import type { ConversationId, Key, WorkspaceId } from "../../core/protocol/types";
import { change } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { parseLocalAddress, portOf } from "./localAddress";
import { deskOf } from "./state";
import { browserOf } from "./useBrowser";

export { isLocalAddress } from "./localAddress";

/** Returns `undefined` without a workspace, or if this device may not use the browser. */
export function useOpenInBrowser(
  workspace: WorkspaceId | undefined,
  conversation?: ConversationId,
): ((url: string) => void) | undefined {
  const { key, connection } = useHost();
  const allowed = useCan("browser.watch", "browser");
  return useMemo(() => {
    if (!allowed || !workspace) return undefined;
    return (url) => {
      showBrowser(key, workspace, conversation);
      void open(connection, workspace, conversation, url);
    };
  }, [allowed, key, connection, workspace, conversation]);
}

/** Takes control first if need be. Loopback means that of the workspace's machine. */
async function open(connection: Connection, workspace: WorkspaceId, desk: ConversationId | undefined, address: string) {
  const remote = browserOf(connection, workspace);
  const local = parseLocalAddress(address);
  remote.state.setState({ warning: undefined });
  try {
    if (local) movePort(local, await change(connection, "port.preview", { workspace, port: portOf(local) }));
  } catch (error) {
    return remote.state.setState({ warning: error instanceof Error ? error : undefined });
  }
  const { driving, intent, status } = remote.state.getState();
  // Another site's page, which the agent may be working in, stays open.
  const { tabs = [], current } = deskOf(status, desk) ?? {};
  const shown = tabs.find(({ id }) => id === current)?.url ?? "";
  const new_tab = shown.startsWith("http") && !parseLocalAddress(shown);
  const input = { type: "open", url: local?.href ?? address, new_tab } as const;
  if (driving && intent && intent.conversation === desk) remote.send(input);
  else remote.take(desk, input);
}

/** The host relays another machine's port on 127.0.0.1 only, which every name for loopback also leads to. */
function movePort(url: URL, port: number): void {
  if (port === portOf(url)) return;
  url.port = String(port);
  if (!url.hostname.endsWith("localhost")) url.hostname = "127.0.0.1";
}

/** Opening the tools makes a history entry, and switching between them does not. */
function showBrowser(host: Key, workspace: WorkspaceId, conversation?: ConversationId): void {
  const route = parseRoute(location.hash);
  if (route.page === "workspace" || (route.page === "conversation" && route.tool)) {
    replaceRoute({ ...route, tool: "browser" });
  } else if (route.page === "conversation") {
    location.assign(href({ ...route, tool: "browser" }));
  } else if (conversation) {
    location.assign(href({ page: "conversation", id: conversation, tool: "browser", host }));
  } else {
    location.assign(href({ page: "workspace", id: workspace, tool: "browser", host }));
  }
}
