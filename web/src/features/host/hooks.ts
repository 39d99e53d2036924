// The React hooks through which components reach the open host.

import { createContext, useContext, useEffect, useEffectEvent, useState } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import type {
  ChangeMethod,
  FeedMethod,
  Method,
  Output,
  Params,
  QueryMethod,
  ScopeOf,
} from "../../core/protocol/methods";
import type { Summary, Workspace } from "../../core/protocol/types";
import type { Host } from "../../core/sync/host";
import { change, query } from "../../core/tunnel/calls";
import { follow } from "../../core/tunnel/feed";

export const HostContext = createContext<Host | undefined>(undefined);

export function useHost(): Host {
  const host = useContext(HostContext);
  if (!host) throw new Error("No host is open.");
  return host;
}

export const useConnection = () => useStore(useHost().connection.state);
export const useOnline = () => useStore(useHost().connection.state, ({ phase }) => phase === "online");
export const useOverview = () => useStore(useHost().overview.state);

/** Whether the host has the method and this device may call it. The types ensure that `scope` is right. */
export function useCan<M extends Method>(method: M, scope: NonNullable<ScopeOf<M>>): boolean {
  const { welcome } = useConnection();
  return Boolean(welcome?.capabilities.includes(method) && welcome.grant.scopes.includes(scope));
}

export function useChange() {
  const { connection } = useHost();
  return <M extends ChangeMethod>(method: M, params: Params<M>) => change(connection, method, params);
}

/** A workspace's name, with its machine unless that is the host. */
export const workspaceName = ({ name, connection }: Pick<Workspace, "name" | "connection">) =>
  connection ? t("workspaces.named", { name, machine: connection }) : name;

/** The display names of a conversation's agent and workspace. */
export function useNames(summary?: Pick<Summary, "agent" | "workspace">) {
  const { agents, workspaces } = useOverview();
  const workspace = workspaces?.find(({ id }) => id === summary?.workspace);
  return {
    agent: agents?.find(({ name }) => name === summary?.agent)?.title ?? summary?.agent ?? "",
    workspace: workspace && workspaceName(workspace),
  };
}

interface Answer<T> {
  value?: T;
  error?: unknown;
}

/** Runs a query again when `params` or `version` change, keeping the last result meanwhile. `null` skips it. */
export function useQuery<M extends QueryMethod>(method: M, params: Params<M> | null, version = 0): Answer<Output<M>> {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<Answer<Output<M>>>({});
  const json = params && JSON.stringify(params);
  useEffect(() => {
    if (!json) return;
    const controller = new AbortController();
    query(connection, method, JSON.parse(json) as Params<M>, controller.signal).then(
      (value) => setAnswer({ value }),
      (error: unknown) => controller.signal.aborted || setAnswer({ error }),
    );
    return () => controller.abort();
  }, [connection, method, json, version]);
  return answer;
}

/** The latest value of a feed that sends complete values rather than changes. `params` must not change. */
export function useFeed<M extends FeedMethod>(method: M, params: Params<M>): Answer<Output<M>> {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<Answer<Output<M>>>({});
  const readParams = useEffectEvent(() => params);
  useEffect(() => {
    const feed = follow(connection, {
      method,
      params: () => readParams(),
      value: (value) => setAnswer({ value }),
      refused: (error) => setAnswer({ error }),
    });
    return feed.stop;
  }, [connection, method]);
  return answer;
}
