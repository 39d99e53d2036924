// Turns a host's notifications on and off for this device, and keeps the host's copy of the subscription
// valid.

import { base64urlnopad } from "@scure/base";
import type { Host } from "../../core/sync/host";
import { change, query } from "../../core/tunnel/calls";
import { registered } from "../../core/push/registrations";
import { register } from "./register";

const REPLY_TIMEOUT = 30_000;

type UnavailableReason = "insecure" | "install" | "unsupported" | "denied";

export function unavailableReason(): UnavailableReason | undefined {
  if (!isSecureContext) return "insecure";
  // Only Safari has `standalone`, and on a phone it offers push only to an app on the Home Screen.
  if (!("PushManager" in window && "Notification" in window && "serviceWorker" in navigator)) {
    return "standalone" in navigator && navigator.standalone === false ? "install" : "unsupported";
  }
  return Notification.permission === "denied" ? "denied" : undefined;
}

export const isOn = async ({ key }: Host) =>
  !unavailableReason() && Notification.permission === "granted" && (await registered(key)) !== undefined;

/** Call this directly from a tap, or the browser will not show its permission prompt. */
export async function turnOn(host: Host): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted") return;
  await withLock(host, async () => {
    const registration = await register(host.key);
    try {
      await subscribe(host, registration);
    } catch (error) {
      await registration.unregister();
      throw error;
    }
  });
}

/** Unregistering ends the subscription, so notifications stop even if the host is unreachable. */
export async function turnOff(host: Host): Promise<void> {
  await withLock(host, async () => (await registered(host.key))?.unregister());
  change(host.connection, "push.unsubscribe", {}).catch(() => undefined);
}

/** Subscribes again if notifications are on and the browser or the host has lost the subscription. */
export async function renew(host: Host): Promise<void> {
  if (!(await isOn(host))) return;
  await withLock(host, async () => {
    const registration = await registered(host.key);
    if (registration) await subscribe(host, registration);
  });
}

/**
 * Runs `work` under a lock shared by tabs. Tabs that connect together would otherwise end each other's
 * subscriptions.
 */
const withLock = ({ key }: Host, work: () => Promise<unknown>) => navigator.locks.request(`daymark.push.${key}`, work);

async function subscribe({ connection }: Host, { pushManager }: ServiceWorkerRegistration): Promise<void> {
  const status = await query(connection, "push.status", {}, AbortSignal.timeout(REPLY_TIMEOUT));
  const current = await pushManager.getSubscription();
  if (current?.endpoint === status.endpoint) return;
  // A host drops a subscription that the push service reports as gone, so replace the old one instead of
  // resending it.
  await current?.unsubscribe();
  const applicationServerKey = new Uint8Array(base64urlnopad.decode(status.key));
  const fresh = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  const { p256dh = "", auth = "" } = fresh.toJSON().keys ?? {};
  const page = new URL(".", document.baseURI).href;
  await change(connection, "push.subscribe", { endpoint: fresh.endpoint, p256dh, auth, page });
}
