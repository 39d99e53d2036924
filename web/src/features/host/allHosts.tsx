// The hooks and components through which a screen shows every open host.

import { createContext, useContext, type ReactNode } from "react";
import { useStore } from "zustand";
import type { Method, ScopeOf } from "../../core/protocol/methods";
import type { HostView, OpenHosts } from "../../core/sync/openHosts";
import { HostContext, useHost } from "./hooks";

export const OpenHostsContext = createContext<OpenHosts | undefined>(undefined);

export function useOpenHosts(): OpenHosts {
  const hosts = useContext(OpenHostsContext);
  if (!hosts) throw new Error("No host is open.");
  return hosts;
}

export const useHostViews = () => useStore(useOpenHosts().views);

/** The name of the context's host, if there are several to tell apart. */
export function useMachineName(): string | undefined {
  const host = useHost();
  return useStore(useOpenHosts().views, (all) =>
    all.length > 1 ? all.find((it) => it.host === host)?.name : undefined,
  );
}

/** Like `useCan`, for any of the hosts. */
export function can<M extends Method>({ welcome }: HostView, method: M, scope: NonNullable<ScopeOf<M>>): boolean {
  return Boolean(welcome?.capabilities.includes(method) && welcome.grant.scopes.includes(scope));
}

/** Renders its children once for each host, in that host's context. */
export function EachHost({ children }: { children: ReactNode }) {
  return useHostViews().map(({ host, welcome }) => (
    <HostContext key={`${host.instance} ${welcome?.epoch}`} value={host}>
      {children}
    </HostContext>
  ));
}
