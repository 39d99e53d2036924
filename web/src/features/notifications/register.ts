// Installs the service worker that receives one host's push messages.

import type { Key } from "../../core/protocol/types";
import { scopeOf } from "../../core/push/registrations";
import script from "./worker/push.ts?worker&url";

/** Resolves once the worker is active, which subscribing needs. */
export async function register(host: Key): Promise<ServiceWorkerRegistration> {
  const registration = await navigator.serviceWorker.register(script, { scope: scopeOf(host) });
  const worker = registration.installing ?? registration.waiting;
  while (worker && !registration.active && worker.state !== "redundant") {
    await new Promise((changed) => worker.addEventListener("statechange", changed, { once: true }));
  }
  return registration;
}
