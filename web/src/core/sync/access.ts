// Detects that this browser's access to a host has ended, by a refusal or a sign-out, and cleans up.

import type { Hub } from "../hub/hub";
import type { Code, Key } from "../protocol/types";
import { dismiss, unregisterHost } from "../push/registrations";
import type { Storage } from "../storage/database";
import { endAccess } from "../storage/endAccess";
import { knownHosts, lacksRoute, rememberAccount } from "../storage/identity";
import type { KnownHost } from "../storage/shapes";
import { accountOf } from "../storage/signIn";
import { tab } from "../storage/tab";
import { finalReason } from "../tunnel/connection";

/** Every final refusal ends access except a failed handshake, which anyone on the network path can cause. */
export const endsAccess = (code?: Code) => finalReason(code) !== undefined && code !== "handshake_failed";

export async function leaveHost(storage: Storage, key: Key): Promise<void> {
  await endAccess(storage, key);
  unregisterHost(key).catch(() => undefined);
}

/** A host with no stored route counts as a hub's only if a hub has listed it. It may be paired directly. */
const wasListed = (known: KnownHost) => lacksRoute(known) && known.listed !== undefined;

/** Ends access to this hub's hosts, except those that belong to the account that is signed in now. */
export async function followSignIn(storage: Storage, hub: Hub, token: string | null): Promise<void> {
  const account = token && accountOf(token);
  const all = await knownHosts(storage);
  if (!account) {
    for (const known of all.filter((it) => it.hub === hub.url || wasListed(it))) {
      await endAccess(storage, known.key);
      // The host stops sending. Keep the registration, so that notifications resume if the account returns.
      dismiss(known.key).catch(() => undefined);
    }
    return;
  }
  for (const known of all) {
    if (known.hub === hub.url && known.account !== account) await leaveHost(storage, known.key);
  }
  if ((tab.get("account") ?? account) !== account) tab.clear("host");
  tab.set("account", account);
  if (!all.some(lacksRoute)) return;
  const adopting = adoptListedHosts(storage, hub, account);
  // An account that already has a host to show does not wait for the hub.
  if (all.some((it) => it.account === account)) storage.attempt(adopting);
  else await adopting;
}

/**
 * Assigns to the account each host that has no stored route and that the hub lists for it. If the hub does
 * not answer, those hosts stay hidden until the next start, or until a host's welcome sets its route.
 */
async function adoptListedHosts(storage: Storage, hub: Hub, account: string): Promise<void> {
  const machines = await hub.call("machine.list", {}).catch(() => undefined);
  const { token } = await hub.read();
  if (!machines || !token || accountOf(token) !== account) return;
  for (const known of (await knownHosts(storage)).filter(lacksRoute)) {
    if (machines.some(({ host }) => host === known.key)) await rememberAccount(storage, known.key, hub.url, account);
    else if (wasListed(known)) await leaveHost(storage, known.key);
  }
}
