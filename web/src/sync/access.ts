// Notices that this browser's access to a host has ended: the host or the hub refused it, or the sign-in is over.

import { dismiss, silence } from "../notifications/registrations";
import type { Code, Key } from "../protocol/types";
import type { Storage } from "../storage/database";
import { endAccess } from "../storage/ending";
import { knownHosts, rememberAccount } from "../storage/identity";
import { accountOf } from "../storage/signIn";
import { tab } from "../storage/tab";
import { finalReason } from "../tunnel/connection";

/** A failed handshake is the one final refusal that anyone on the path could cause. */
export const endsAccess = (code?: Code) => finalReason(code) !== undefined && code !== "handshake_failed";

export async function leaveHost(storage: Storage, key: Key): Promise<void> {
  await endAccess(storage, key);
  silence(key).catch(() => undefined);
}

/** Ends the access to each of a hub's hosts that was not reached through the account that is signed in now. */
export async function followSignIn(storage: Storage, hub: string, token: string | null): Promise<void> {
  const account = token && accountOf(token);
  for (const known of await knownHosts(storage)) {
    if (known.hub !== undefined && known.hub !== hub) continue;
    if (!account) {
      await endAccess(storage, known.key);
      // The host sends no more. The registration stays, so that notifications resume if the same account returns.
      dismiss(known.key).catch(() => undefined);
    } else if (known.account === undefined) await rememberAccount(storage, known.key, hub, account);
    else if (known.account !== account) await leaveHost(storage, known.key);
  }
  if (!account) return;
  if ((tab.get("account") ?? account) !== account) tab.clear("host");
  tab.set("account", account);
}
