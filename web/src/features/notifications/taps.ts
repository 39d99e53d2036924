// Handles the push worker's messages when a notification is tapped. The worker cannot navigate a page outside
// its scope, so it asks the page to.

import type { Key } from "../../core/protocol/types";
import { takeTap } from "./pendingTap";
import type { TapMessage } from "./wording";

/** The app and the worker start at the same time, so the page may look before the worker has saved the tap. */
const SECOND_LOOK = 2_000;

export function handleNotificationClicks(openHost: () => Key | undefined): void {
  if (!("serviceWorker" in navigator)) return;
  const take = () => takeTap(new URL(".", document.baseURI).href).catch(() => undefined);
  navigator.serviceWorker.onmessage = ({ data, ports }: MessageEvent<TapMessage>) => {
    if (data.type === "which_host") return ports[0]?.postMessage(openHost());
    location.hash = data.fragment;
    void take();
  };

  // A page that was starting or frozen gets no message. It may already be at the target, so this adds no
  // history entry.
  async function openMissed() {
    const fragment = document.hidden ? undefined : await take();
    if (fragment) location.replace(fragment);
  }
  document.addEventListener("visibilitychange", () => void openMissed());
  void openMissed();
  setTimeout(() => void openMissed(), SECOND_LOOK);
}
