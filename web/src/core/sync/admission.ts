// Dials a host with this tab's invitation or request for access, and stores how the host answered.

import type { Hub } from "../hub/hub";
import { listMachines } from "../hub/listing";
import { dialThrough } from "../hub/relay";
import { readInvitation } from "../protocol/invitation";
import type { Key } from "../protocol/types";
import { rememberHost } from "../storage/identity";
import { tab } from "../storage/tab";
import { dial, socketUrl, type Dial } from "../tunnel/dial";
import { endsAccess, leaveHost } from "./access";
import type { Host } from "./host";

/** The secret of this tab's invitation, if that is to `host`. */
export function secretFor(host: Key): Key | null {
  const invitation = readInvitation(tab.get("invitation") ?? "");
  return invitation?.host === host ? invitation.secret : null;
}

export function dialer(host: Key, secret: Key, name: string, hub?: Hub): Dial {
  return (outcome) => {
    const invitation = secretFor(host);
    const request = tab.get("request") === host || undefined;
    const replace_grant = (invitation !== null && tab.get("replaceGrant") !== undefined) || undefined;
    const to = { host, secret, hello: { name, invitation, request, replace_grant } };
    if (!hub) return dial({ ...to, url: socketUrl("tunnel", document.baseURI) }, outcome);
    return dialThrough(hub, to, outcome);
  };
}

/** Calls `admitted` each time a welcome has been stored. Returns a function that stops it. */
export function recordOutcomes(
  { key, storage, connection }: Host,
  { hub, account }: { hub?: Hub; account?: string },
  admitted: () => Promise<void>,
): () => void {
  const invitation = secretFor(key) && tab.get("invitation");
  // An invitation to another host, or one that was opened since, belongs to another connection.
  const spendInvitation = () => tab.get("invitation") === invitation && tab.clear("invitation");
  return connection.state.subscribe(({ phase, welcome, reason }, before) => {
    if ((phase === "refused" || phase === "online") && tab.get("request") === key) tab.clear("request");
    // The host has not seen the invitation if the wrong account is signed in.
    if (phase === "refused" && reason?.code !== "machine_unknown") spendInvitation();
    if (phase === "refused" && phase !== before.phase && endsAccess(reason?.code))
      storage.attempt(leaveHost(storage, key));
    if (!welcome || welcome === before.welcome) return;
    if (!connection.inBackground) tab.set("host", key);
    const remember = async () => {
      await rememberHost(storage, key, welcome, { hub: hub?.url ?? null, account }, connection.inBackground);
      // Keep an unused invitation until the user has decided whether to take its grant.
      if (secretFor(key) && !welcome.unused_invitation?.open) spendInvitation();
      // Listing records the hub's name for this key. If it fails, the Machines page records it later.
      if (hub && !before.welcome) await listMachines(hub).catch(() => undefined);
      await admitted();
    };
    storage.attempt(remember());
  });
}
