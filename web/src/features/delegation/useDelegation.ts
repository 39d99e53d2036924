// Returns a conversation's delegation status and the conversations that it has started.

import { useStore } from "zustand";
import { useHost, useOnline, useOverview } from "../host/hooks";
import type { ChatState, ConversationId } from "../../core/protocol/types";
import { shared } from "../../core/tunnel/shared";
import { DelegationSwitch, type SwitchState } from "./switch";

const switchOf = shared(DelegationSwitch);

type Status = NonNullable<SwitchState["step"]> | "on" | "off" | "unknown";

/** `enabled` is the value that the host reports, or `undefined` if no current value is known. */
function statusOf(step: SwitchState["step"], enabled?: boolean): Status {
  if (step === "enabling" || step === "revoking") return step;
  if (enabled === undefined) return "unknown";
  return enabled ? "on" : (step ?? "off");
}

export function useDelegation(conversation: ConversationId, chat?: ChatState) {
  const online = useOnline();
  const toggle = switchOf(useHost().connection, conversation);
  const { step, error } = useStore(toggle.state);
  const children = useOverview().conversations?.filter(({ parent }) => parent === conversation) ?? [];
  return { toggle, error, children, status: statusOf(step, online ? chat?.delegation : undefined) };
}
