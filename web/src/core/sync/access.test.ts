// Tests what a sign-in does with hosts that an earlier version stored without a hub or an account.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Hub } from "../hub/hub";
import { listMachines } from "../hub/listing";
import type { Key } from "../protocol/types";
import { Cache } from "../storage/cache";
import { Storage } from "../storage/database";
import { BLANK } from "../storage/drafts";
import { knownHosts } from "../storage/identity";
import { addOutgoing, listOutgoing } from "../storage/outbox";
import "../../testing/browser";
import { welcome } from "../../testing/peer";
import { agentRecords } from "../../testing/records";
import { followSignIn } from "./access";

const ON_HUB = "aa".repeat(32);
const DIRECT = "bb".repeat(32);
const NAMESAKE = "cc".repeat(32);

let storage: Storage;
let hub: Hub;

async function storeAsReleased(key: Key, listing: { listed?: string }): Promise<void> {
  await storage.database.put("hosts", { key, welcome: welcome(), seen: 1, ...listing }, key);
  await new Cache(storage, key).saveTranscript("c", { epoch: "first", cursor: 1, records: agentRecords(1, 1) });
  const message = { ...BLANK, text: "unsent", id: key, host: key, conversation: "c", epoch: "first", now: false };
  await addOutgoing(storage, { ...message, tried: false, uploaded: [], held: null }, false);
}

/** With no `machines`, the hub cannot be reached. */
async function signIn(account: string, machines?: Key[]): Promise<void> {
  vi.stubGlobal("fetch", (url: URL) => {
    if (!machines) return Promise.reject(new TypeError("Failed to fetch"));
    const list = machines.map((host) => ({ host, name: "desk" }));
    return Promise.resolve(Response.json(url.href.endsWith("machine.list") ? list : null));
  });
  const token = `${account}.secret`;
  await hub.signOut();
  await hub.adopt({ token, expires: "" }, await hub.beginSignIn());
  await followSignIn(storage, hub, token);
}

async function stateOf(key: Key) {
  const known = (await knownHosts(storage)).find((it) => it.key === key);
  const [message] = await listOutgoing(storage, key);
  const cached = (await new Cache(storage, key).loadTranscript("c")) !== undefined;
  return { hub: known?.hub, account: known?.account, cached, text: message?.text, held: message?.held?.code };
}

const UNTOUCHED = { cached: true, text: "unsent" };
const ENDED = { cached: false, text: "unsent", held: "access" };

beforeEach(async () => {
  const items = new Map<string, string>();
  vi.stubGlobal("sessionStorage", {
    getItem: (name: string) => items.get(name) ?? null,
    setItem: (name: string, value: string) => items.set(name, value),
    removeItem: (name: string) => items.delete(name),
  });
  storage = await Storage.open();
  hub = new Hub("https://hub.test/", Promise.resolve(storage), "test");
  await storeAsReleased(ON_HUB, { listed: "desk" });
  await storeAsReleased(DIRECT, {});
});
afterEach(() => {
  hub.close();
  vi.unstubAllGlobals();
});

test("an account gets the hosts that the hub lists for it, and not one that was paired directly", async () => {
  await signIn("a", [ON_HUB]);
  expect(await stateOf(ON_HUB)).toEqual({ ...UNTOUCHED, hub: hub.url, account: "a" });
  expect(await stateOf(DIRECT)).toEqual(UNTOUCHED);
});

test("another account gets no host and no impostor warning, and the owner later finds the unsent text", async () => {
  await signIn("b", [NAMESAKE]);
  expect([await stateOf(ON_HUB), await stateOf(DIRECT)]).toEqual([ENDED, UNTOUCHED]);
  expect((await listMachines(hub)).map((it) => it.formerKey)).toEqual([undefined]);
  await signIn("a", [ON_HUB]);
  expect(await stateOf(ON_HUB)).toEqual({ ...ENDED, hub: hub.url, account: "a" });
});

test("while the hub cannot be reached, nothing is adopted or erased", async () => {
  await signIn("b");
  expect([await stateOf(ON_HUB), await stateOf(DIRECT)]).toEqual([UNTOUCHED, UNTOUCHED]);
});

test("being signed out ends the access to the hub's hosts only", async () => {
  await followSignIn(storage, hub, null);
  expect([await stateOf(ON_HUB), await stateOf(DIRECT)]).toEqual([ENDED, UNTOUCHED]);
});
