// Follows the pull request of a workspace's branch. The host asks `gh`, and sends only what has changed.

import { useState } from "react";
import { create } from "zustand";
import type { PullRequestStatus, WorkspaceId } from "../../core/protocol/types";
import { useVisible } from "../../ui/useVisible";
import { useCan } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";

/** Each run is a request to GitHub, which allows a user 5,000 an hour. */
const POLL_SECONDS: Partial<Record<PullRequestStatus["type"], number>> = { found: 30, none: 180 };

const useRefreshes = create(() => 0);

/** Asks again at once, after something that may have changed a pull request. */
export const refreshPullRequests = () => useRefreshes.setState((count) => count + 1, true);

/** The last status that the host could read stays while GitHub is unreachable. `error` then says why. */
export function usePullRequest(
  workspace: WorkspaceId,
  watched = true,
): { status?: PullRequestStatus; error?: unknown } {
  const [status, setStatus] = useState<PullRequestStatus>();
  const can = useCan("pr.status", "read");
  const visible = useVisible();
  const every = watched && visible ? POLL_SECONDS[status?.type ?? "found"] : undefined;
  const { value, error } = usePolledQuery("pr.status", can ? { workspace } : null, every, useRefreshes());
  if (value && value !== status) setStatus(value);
  return { status, error };
}
