// Subscribes to pending access requests, if this device may answer them.

import { useEffect, useState } from "react";
import { useCan, useHost } from "../host/hooks";
import type { AccessRequest } from "../../core/protocol/types";
import { follow } from "../../core/tunnel/feed";

export function useRequests(): AccessRequest[] {
  const { connection } = useHost();
  const isAdmin = useCan("device.watch", "admin");
  const [requests, setRequests] = useState<AccessRequest[]>([]);
  useEffect(() => {
    if (!isAdmin) return;
    const feed = follow(connection, {
      method: "device.watch",
      params: () => ({}),
      // The feed also fires whenever a device connects or disconnects. Skip the render while there are no
      // requests.
      value: (now) => setRequests((before) => (before.length || now.requests.length ? now.requests : before)),
    });
    return feed.stop;
  }, [connection, isAdmin]);
  return isAdmin ? requests : [];
}
