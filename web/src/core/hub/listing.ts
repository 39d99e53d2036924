// Lists an account's machines, and compares their keys with those that this profile has paired with.

import type { Key, MachineInfo } from "../protocol/types";
import { knownHosts, rememberListing } from "../storage/identity";
import type { KnownHost } from "../storage/shapes";
import { accountOf } from "../storage/signIn";
import type { Hub } from "./hub";

export interface Machine extends MachineInfo {
  paired: boolean;
  /** The key that this profile paired with under the same name, if this machine has replaced that one. */
  formerKey?: Key;
}

export async function listMachines(hub: Hub): Promise<Machine[]> {
  const [listed, storage, { token }] = await Promise.all([hub.call("machine.list", {}), hub.storage, hub.read()]);
  const known = await knownHosts(storage);
  const unlisted: KnownHost[] = [];
  for (const host of known) {
    const name = listed.find((it) => it.host === host.key)?.name;
    if (name === undefined) {
      if (token && host.account === accountOf(token)) unlisted.push(host);
      continue;
    }
    const namesakes = listed.filter((it) => it.name === name && it.host !== host.key).map((it) => it.host);
    if (name !== host.listed || namesakes.join() !== host.namesakes?.join()) {
      await rememberListing(storage, host.key, name, namesakes);
    }
  }
  return listed.map((machine) => {
    const paired = known.some(({ key }) => key === machine.host);
    return { ...machine, paired, formerKey: paired ? undefined : unlisted.find((it) => replaces(machine, it))?.key };
  });
}

/** Whether a machine has replaced a known host. Two that were ever listed together only share a name. */
const replaces = ({ host, name }: MachineInfo, former: KnownHost) =>
  (former.listed ?? former.welcome.host) === name && !former.namesakes?.includes(host);
