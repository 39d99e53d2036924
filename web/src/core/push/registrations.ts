// Finds and removes the service worker registrations for push notifications.
// Each host has its own, because a registration holds one subscription and each host signs with its own key.
// A host's notifications are on exactly when its registration exists.

import type { ConversationId, Key } from "../protocol/types";

export const scopeOf = (host: Key) => new URL(`push/${host}/`, document.baseURI).href;

async function all(): Promise<ServiceWorkerRegistration[]> {
  if (!("serviceWorker" in navigator)) return [];
  const under = new URL("push/", document.baseURI).href;
  return (await navigator.serviceWorker.getRegistrations()).filter(({ scope }) => scope.startsWith(under));
}

export const registered = async (host: Key) => (await all()).find(({ scope }) => scope === scopeOf(host));

/** Turns off all hosts' notifications. A host learns of it from the push service when it next sends. */
export async function unregisterAllHosts(): Promise<void> {
  await Promise.all((await all()).map(unregister));
}

export async function unregisterHost(host: Key): Promise<void> {
  const registration = await registered(host);
  if (registration) await unregister(registration);
}

async function unregister(registration: ServiceWorkerRegistration): Promise<void> {
  const shown = await registration.getNotifications().catch(() => []);
  shown.forEach((notification) => notification.close());
  await registration.unregister();
}

/** Closes the notification about a conversation, or all of the host's. */
export async function dismiss(host: Key, conversation?: ConversationId): Promise<void> {
  const shown = await (await registered(host))?.getNotifications({ tag: conversation });
  shown?.forEach((notification) => notification.close());
}
