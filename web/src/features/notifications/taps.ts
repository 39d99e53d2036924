// Handles the push worker's messages when a notification is tapped. The worker cannot navigate a page outside
// its scope, so it asks the page to.

import type { Key } from "../../core/protocol/types";
import type { TapMessage } from "./wording";

export function handleNotificationClicks(openHost: () => Key | undefined): void {
  if (!("serviceWorker" in navigator)) return;
  navigator.serviceWorker.onmessage = ({ data, ports }: MessageEvent<TapMessage>) => {
    if (data.type === "which_host") ports[0]?.postMessage(openHost());
    else location.hash = data.fragment;
  };
}
