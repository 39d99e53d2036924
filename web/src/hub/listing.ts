// An account's machines, set against the keys that this profile has paired with.

import type { Key, MachineInfo } from "../protocol/types";
import { knownHosts, rememberListing } from "../storage/identity";
import type { Hub } from "./hub";

export interface Machine extends MachineInfo {
  paired: boolean;
  /** The key that this profile paired with under the same name, if this is another. */
  formerKey?: Key;
}

export async function listMachines(hub: Hub): Promise<Machine[]> {
  const [listed, storage] = await Promise.all([hub.call("machine.list", {}), hub.storage]);
  const known = await knownHosts(storage);
  for (const host of known) {
    const name = listed.find((it) => it.host === host.key)?.name;
    if (name === undefined || name === host.listed) continue;
    host.listed = name;
    await rememberListing(storage, host.key, name);
  }
  return listed.map((machine) => {
    const paired = known.some(({ key }) => key === machine.host);
    const namesake = known.find(({ listed, welcome }) => (listed ?? welcome.host) === machine.name);
    return { ...machine, paired, formerKey: paired ? undefined : namesake?.key };
  });
}
