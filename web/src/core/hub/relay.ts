// Opens a tunnel through the hub: it gets a ticket, and then performs the usual handshake.

import type { Key } from "../protocol/types";
import { knownHosts } from "../storage/identity";
import { dial, socketUrl, type Address, type Dial, type Outcome } from "../tunnel/dial";
import { parseCloseReason, Failure, ConnectionLost } from "../tunnel/failure";
import type { Hub } from "./hub";
import { listMachines } from "./listing";

export function dialThrough(hub: Hub, to: Omit<Address, "url">, outcome: Outcome): ReturnType<Dial> {
  let ended = false;
  let hangUp = (reason: ConnectionLost) => {
    if (ended) return;
    ended = true;
    outcome.closed(reason);
  };
  const open = async () => {
    if (!to.hello.invitation && (await isImpostor(hub, to.host))) return hangUp(new ConnectionLost("handshake_failed"));
    const { ticket } = await hub.call("ticket.create", { host: to.host });
    if (!ended) hangUp = dial({ ...to, url: socketUrl(`tunnel?ticket=${ticket}`, hub.url) }, outcome);
  };
  open().catch((error: unknown) => hangUp(parseCloseReason(error instanceof Failure ? error.code : "")));
  return (reason) => hangUp(reason);
}

/**
 * Whether an unpaired key, known only from the hub, uses the name of a host that this profile has paired
 * with.
 */
async function isImpostor(hub: Hub, key: Key): Promise<boolean> {
  if ((await knownHosts(await hub.storage)).some((known) => known.key === key)) return false;
  return (await listMachines(hub)).some(({ host, formerKey }) => host === key && formerKey);
}
