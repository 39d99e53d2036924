// The settings and commands that a conversation's agent offers.

import { useChange, useOnline, useQuery } from "../host/hooks";
import type { ChatState } from "../../core/protocol/types";
import { useAction } from "../../ui/useAction";

export function useOffers(chat?: ChatState) {
  const { value } = useQuery("chat.offers", chat?.offers ? { conversation: chat.id } : null, chat?.offers);
  const [online, change, { run, busy }] = [useOnline(), useChange(), useAction("toast")];

  /** An agent costs hundreds of megabytes, so it is started only when someone wants what it has not yet offered. */
  function wake() {
    if (chat?.offers === 0 && chat.process === "off" && online && !busy) {
      run(() => change("chat.wake", { conversation: chat.id }));
    }
  }
  return { offers: value, wake };
}
