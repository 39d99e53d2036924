// The service worker that shows one host's notifications. Its scope is `push/HOST/` under the page's.

import type { PushMessage } from "../../../core/protocol/types";
import { saveTap } from "../pendingTap";
import { toNotification, type TapMessage, type Target } from "../wording";

declare const self: ServiceWorkerGlobalScope;

/** How long a tab gets to report which host it has open. A frozen tab never replies. */
const REPLY_TIMEOUT = 300;
const PAGE = new URL("../..", self.registration.scope).href;

async function show(message: PushMessage): Promise<void> {
  const { title, ...options } = toNotification(message, navigator.languages);
  await self.registration.showNotification(title, { ...options, icon: `${PAGE}icon-192.png` });
}

function hostOf(tab: Client): Promise<unknown> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    tab.postMessage({ type: "which_host" } satisfies TapMessage, [port2]);
    setTimeout(resolve, REPLY_TIMEOUT);
  });
}

/** Opens the target in a tab that has its host open, or else in the last used tab, or else in a new one. */
async function open({ host, fragment }: Target): Promise<unknown> {
  await saveTap(PAGE, fragment).catch(() => undefined);
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const tabs = windows.filter(({ url }) => new URL(".", url).href === PAGE);
  const tab = tabs[(await Promise.all(tabs.map(hostOf))).indexOf(host)] ?? tabs[0];
  if (!tab) return self.clients.openWindow(PAGE + fragment);
  tab.postMessage({ type: "open", fragment } satisfies TapMessage);
  // Safari lists an installed app that it has yet to start, and refuses to focus it.
  return tab.focus().catch(() => self.clients.openWindow(PAGE + fragment));
}

self.addEventListener("install", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("push", (event) => event.data && event.waitUntil(show(event.data.json() as PushMessage)));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data as Target));
});
