// A push service on loopback, in place of Chromium's, which needs Google. It gives the page a subscription,
// decrypts what the host sends (RFC 8291), and delivers that to the real service worker.

import { createDecipheriv, createECDH, hkdfSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Page } from "@playwright/test";

export class PushService {
  /** The registration scope of each subscription. A subscription's index is the path of its endpoint. */
  readonly subscriptions: string[] = [];
  /** The indexes of the subscriptions that get 410 Gone. */
  readonly gone = new Set<number>();
  readonly delivered: string[] = [];
  private readonly keys = createECDH("prime256v1");
  private readonly auth = randomBytes(16);
  private deliver?: (scope: string, data: string) => Promise<unknown>;
  private readonly server = createServer((request, response) => {
    const subscription = Number(request.url?.slice(1));
    void buffer(request).then(async (body) => {
      if (this.gone.has(subscription)) return response.writeHead(410).end();
      const data = this.decrypt(body);
      await this.deliver?.(this.subscriptions[subscription] ?? "", data);
      this.delivered.push(data);
      return response.writeHead(201).end();
    });
  });

  get origin(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  async listen(): Promise<void> {
    this.keys.generateKeys();
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  /** Becomes the push service of this page's profile, from the next page load. */
  async serve(page: Page): Promise<void> {
    const profile = page.context();
    await profile.grantPermissions(["notifications"]);
    const keys = { p256dh: this.keys.getPublicKey("base64url"), auth: this.auth.toString("base64url") };
    await profile.exposeFunction("subscribeScope", (scope: string) => ({
      endpoint: `${this.origin}/${this.subscriptions.push(scope) - 1}`,
      keys,
    }));
    await profile.addInitScript(replaceSubscriptions);

    const devTools = await profile.newCDPSession(page);
    const ids = new Map<string, string>();
    devTools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
      for (const it of registrations) if (!it.isDeleted) ids.set(it.scopeURL, it.registrationId);
    });
    await devTools.send("ServiceWorker.enable");
    this.deliver = (scope, data) =>
      devTools.send("ServiceWorker.deliverPushMessage", {
        origin: new URL(scope).origin,
        registrationId: ids.get(scope) ?? "",
        data,
      });
  }

  private decrypt(body: Buffer): string {
    const salt = body.subarray(0, 16);
    const sender = body.subarray(21, 86);
    const sealed = body.subarray(86);
    const derive = (from: Buffer, salt: Buffer, info: Buffer | string, length: number) =>
      Buffer.from(hkdfSync("sha256", from, salt, info, length));
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), this.keys.getPublicKey(), sender]);
    const secret = derive(this.keys.computeSecret(sender), this.auth, info, 32);
    const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
    const cipher = createDecipheriv("aes-128-gcm", key, derive(secret, salt, "Content-Encoding: nonce\0", 12));
    cipher.setAuthTag(sealed.subarray(-16));
    const padded = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
    return padded.subarray(0, padded.lastIndexOf(2)).toString();
  }
}

declare function subscribeScope(scope: string): Promise<PushSubscriptionJSON>;

/** Runs in each page before the client. */
function replaceSubscriptions(): void {
  if (!("ServiceWorkerRegistration" in window)) return;
  function pushManager({ scope }: ServiceWorkerRegistration) {
    const getSubscription = () => {
      const saved = JSON.parse(localStorage.getItem(scope) ?? "null") as PushSubscriptionJSON | null;
      return saved && { ...saved, toJSON: () => saved, unsubscribe: () => localStorage.removeItem(scope) };
    };
    const subscribe = async () => {
      localStorage.setItem(scope, JSON.stringify(await subscribeScope(scope)));
      return getSubscription();
    };
    return { getSubscription, subscribe };
  }
  Object.defineProperty(ServiceWorkerRegistration.prototype, "pushManager", {
    get(this: ServiceWorkerRegistration) {
      return pushManager(this);
    },
  });
}
