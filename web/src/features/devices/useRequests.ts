// Subscribes to the pending access requests of each host on which this device may answer them.

import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useShallow } from "zustand/react/shallow";
import { can, useOpenHosts } from "../host/allHosts";
import type { AccessRequest } from "../../core/protocol/types";
import type { Host } from "../../core/sync/host";
import { follow } from "../../core/tunnel/feed";

export function useRequests(): { host: Host; requests: AccessRequest[] }[] {
  const hosts = useStore(
    useOpenHosts().views,
    useShallow((views) => views.filter((it) => can(it, "device.watch", "admin")).map(({ host }) => host)),
  );
  const [all, setAll] = useState<Partial<Record<number, AccessRequest[]>>>({});
  useEffect(() => {
    const feeds = hosts.map(({ connection, instance }) =>
      follow(connection, {
        method: "device.watch",
        params: () => ({}),
        // The feed also fires whenever a device connects or disconnects. Skip the render while there are no
        // requests.
        value: ({ requests }) =>
          setAll((before) =>
            before[instance]?.length || requests.length ? { ...before, [instance]: requests } : before,
          ),
      }),
    );
    return () => feeds.forEach((feed) => feed.stop());
  }, [hosts]);
  return hosts.map((host) => ({ host, requests: all[host.instance] ?? [] })).filter((it) => it.requests.length);
}
