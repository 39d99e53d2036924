// The page's side of a tap on a notification. A worker cannot navigate a page outside its scope, so it asks.

import type { Key } from "../../core/protocol/types";
import type { TapMessage } from "./wording";

export function answerTaps(openHost: () => Key | undefined): void {
  if (!("serviceWorker" in navigator)) return;
  navigator.serviceWorker.onmessage = ({ data, ports }: MessageEvent<TapMessage>) => {
    if (data.type === "which_host") ports[0]?.postMessage(openHost());
    else location.hash = data.fragment;
  };
}
