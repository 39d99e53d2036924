// Renews the push subscription, if needed, each time the host connects.

import { useEffect } from "react";
import { useCan, useConnection, useHost } from "../host/hooks";
import { renew } from "./subscription";

export function useRenewal(): void {
  const host = useHost();
  const { link } = useConnection();
  const allowed = useCan("push.subscribe", "read");
  useEffect(() => {
    if (link && allowed) renew(host).catch((error: unknown) => console.warn("Notifications may not arrive.", error));
  }, [host, link, allowed]);
}
