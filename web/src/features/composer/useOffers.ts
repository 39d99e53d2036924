// Fetches the settings and slash commands that a conversation's agent offers.

import { useChange, useOnline, useQuery } from "../host/hooks";
import type { ChatState } from "../../core/protocol/types";
import { useAction } from "../../ui/useAction";

export function useOffers(chat?: ChatState) {
  const { value } = useQuery("chat.offers", chat?.offers ? { conversation: chat.id } : null, chat?.offers);
  const online = useOnline();
  const change = useChange();
  const { run, busy } = useAction("toast");

  /**
   * Starts the agent to learn its offers. An agent uses hundreds of megabytes, so this happens only on
   * demand.
   */
  function wake() {
    if (chat?.offers === 0 && chat.process === "off" && online && !busy) {
      run(() => change("chat.wake", { conversation: chat.id }));
    }
  }
  return { offers: value, wake };
}
