// Lists the agents on a workspace's machine, which is the host or an SSH machine.

import { useEffect, useState } from "react";
import { useHost, useOverview } from "../host/hooks";
import type { Agent, Workspace } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";

interface Found {
  /** Missing while the request is in flight, and when the machine is unreachable. */
  agents?: Agent[];
  error?: unknown;
}

export function useAgents(place?: Workspace): Found & { lookAgain: () => Promise<void> } {
  const { connection, overview } = useHost();
  const { agents } = useOverview();
  const [round, setRound] = useState(0);
  const [found, setFound] = useState<Found & { question: string }>();
  const workspace = place?.connection ? place.id : undefined;
  const question = `${workspace} ${round}`;
  useEffect(() => {
    if (!workspace) return;
    const controller = new AbortController();
    query(connection, "agent.list", { workspace }, controller.signal).then(
      (agents) => setFound({ question, agents }),
      (error: unknown) => controller.signal.aborted || setFound({ question, error }),
    );
    return () => controller.abort();
  }, [connection, workspace, question]);

  if (!workspace) return { agents, lookAgain: () => overview.findAgents() };
  return { ...(found?.question === question && found), lookAgain: () => Promise.resolve(setRound(round + 1)) };
}
