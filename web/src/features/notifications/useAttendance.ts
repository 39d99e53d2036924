// Tells the host while the user is active in a conversation, so that it sends no notification about it.

import { useEffect } from "react";
import { useCan, useConnection, useHost } from "../host/hooks";
import type { ConversationId } from "../../core/protocol/types";
import { call } from "../../core/tunnel/calls";
import { dismiss } from "../../core/push/registrations";

const REPORT_INTERVAL = 10_000;
const INPUTS = ["keydown", "pointerdown", "wheel", "input"];

export function useAttendance(id: ConversationId): void {
  const { key } = useHost();
  const { link } = useConnection();
  const allowed = useCan("push.attend", "read");
  useEffect(() => {
    if (!link || !allowed) return;
    let lastReported: number | undefined;
    // Failures here are ignored: the worst result is one extra notification.
    const report = (conversation?: ConversationId) =>
      void call(link, { method: "push.attend", params: { conversation } }).catch(() => undefined);
    const attend = () => {
      if (document.hidden || !document.hasFocus() || (lastReported && Date.now() - lastReported < REPORT_INTERVAL))
        return;
      lastReported = Date.now();
      report(id);
      dismiss(key, id).catch(() => undefined);
    };
    const leave = () => {
      if (lastReported) report();
      lastReported = undefined;
    };

    const watching = new AbortController();
    const { signal } = watching;
    for (const input of INPUTS) addEventListener(input, attend, { signal, capture: true, passive: true });
    addEventListener("blur", leave, { signal });
    document.addEventListener("visibilitychange", () => document.hidden && leave(), { signal });
    // The tap that opened the conversation counts as activity.
    if ("userActivation" in navigator && navigator.userActivation.isActive) attend();
    return () => {
      watching.abort();
      leave();
    };
  }, [key, link, allowed, id]);
}
