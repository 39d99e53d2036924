// Opens a file in the Files tool, at a line, from anywhere in the client.

import { useMemo } from "react";
import { createStore } from "zustand/vanilla";
import { useCan, useHost } from "../host/hooks";
import { href, parseRoute, replaceRoute, type Route } from "../../core/navigation/route";
import type { ConversationId, Key, WorkspaceId } from "../../core/protocol/types";
import { shared } from "../../core/tunnel/shared";

export interface FileRequest {
  path: string;
  line?: number;
}

/** The latest request that a workspace's Files tool has yet to act on. The tool may still be loading. */
export const requestOf = shared(
  class {
    readonly pending = createStore<FileRequest | undefined>(() => undefined);
  },
);

export const filesRoute = (host: Key, workspace: WorkspaceId, conversation?: ConversationId): Route =>
  conversation
    ? { page: "conversation", id: conversation, tool: "files", host }
    : { page: "workspace", id: workspace, tool: "files", host };

/** Returns `undefined` without a workspace, or if this device may not read files. */
export function useOpenFile(workspace: WorkspaceId | undefined, conversation?: ConversationId) {
  const { key, connection } = useHost();
  const allowed = useCan("file.read", "read");
  return useMemo(() => {
    if (!allowed || !workspace) return undefined;
    return (path: string, line?: number) => {
      requestOf(connection, workspace).pending.setState({ path, line }, true);
      const route = parseRoute(location.hash);
      if (route.page !== "conversation" && route.page !== "workspace") {
        return location.assign(href(filesRoute(key, workspace, conversation)));
      }
      // Opening the tools makes a history entry, and switching between them does not.
      if (route.tool) replaceRoute({ ...route, tool: "files" });
      else location.assign(href({ ...route, tool: "files" }));
    };
  }, [allowed, key, connection, workspace, conversation]);
}
