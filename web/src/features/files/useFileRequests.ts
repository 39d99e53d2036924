// Acts on requests to open a file, which come from links outside the Files tool.

import { useEffect, useEffectEvent } from "react";
import { useStore } from "zustand";
import { useHost } from "../host/hooks";
import type { WorkspaceId } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isRefusal } from "../../core/tunnel/failure";
import { requestOf, type FileRequest } from "./useOpenFile";

type Found = FileRequest & { isFolder?: boolean };

/** Returns whether a request is still being looked up. */
export function useFileRequests(workspace: WorkspaceId, open: (found: Found) => void): boolean {
  const { connection } = useHost();
  const { pending } = requestOf(connection, workspace);
  const request = useStore(pending);
  const onFound = useEffectEvent(open);
  useEffect(() => {
    if (!request) return;
    const controller = new AbortController();
    const { signal } = controller;
    void locate(connection, workspace, request, signal)
      // The file's own view says why it cannot be read.
      .catch(() => request)
      .then((found) => {
        if (signal.aborted) return;
        onFound(found);
        pending.setState(undefined, true);
      });
    return () => controller.abort();
  }, [connection, workspace, pending, request]);
  return request !== undefined;
}

/** Agents often leave out a file's folders, so a missing path stands for the only file that ends with it. */
async function locate(connection: Connection, workspace: WorkspaceId, request: FileRequest, signal: AbortSignal) {
  const { path } = request;
  try {
    const isFolder = !path || (await query(connection, "file.stat", { workspace, path }, signal)).kind === "folder";
    return { ...request, isFolder };
  } catch (error) {
    if (!isRefusal(error, "not_found")) throw error;
    const found = await query(connection, "workspace.find", { workspace, query: `/${path}` }, signal);
    const [only, another] = found.filter((it) => it.endsWith(`/${path}`));
    return only && !another ? { ...request, path: only } : request;
  }
}
