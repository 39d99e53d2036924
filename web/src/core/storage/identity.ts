// Stores this browser profile's private key, and the hosts that it has paired with.

import { x25519 } from "@noble/curves/ed25519.js";
import { hex } from "@scure/base";
import { is } from "valibot";
import type { Key, Welcome } from "../protocol/types";
import { StorageError, type Storage } from "./database";
import { endAccess } from "./endAccess";
import * as shapes from "./shapes";

/** Reads or creates the key in one transaction, so that tabs that start together agree without a lock. */
export async function deviceSecret({ database }: Storage): Promise<Key> {
  const { store, done } = await database.transaction("device", "readwrite", { durability: "strict" });
  const choose = async () => {
    const saved = await store.get("secret");
    if (saved !== undefined) return saved;
    const fresh = hex.encode(x25519.keygen().secretKey);
    await store.add(fresh, "secret");
    return fresh;
  };
  const [secret] = await Promise.all([choose(), done]);
  if (!is(shapes.key, secret)) throw new StorageError("unreadable");
  return secret;
}

/** Lists the paired hosts, most recently used first. */
export async function knownHosts(storage: Storage): Promise<shapes.KnownHost[]> {
  const rows = await storage.database.getAll("hosts");
  return rows.filter((row) => storage.readable(shapes.knownHost, row, "host")).sort((a, b) => b.seen - a.seen);
}

type Route = Pick<shapes.KnownHost, "hub" | "account">;

/** A host that connects `inBackground` does not become the most recently used. */
export const rememberHost = (storage: Storage, key: Key, welcome: Welcome, route: Route, inBackground = false) =>
  changeHost(storage, key, (saved) => ({
    ...saved,
    ...route,
    key,
    welcome: { ...welcome, unused_invitation: null },
    seen: inBackground && saved ? saved.seen : Date.now(),
    ended: false,
  }));

export const rememberUse = (storage: Storage, key: Key) =>
  changeHost(storage, key, (saved) => saved && { ...saved, seen: Date.now() });

/** Earlier versions did not store whether a host was reached directly, or through which hub and account. */
export const lacksRoute = ({ hub }: shapes.KnownHost) => hub === undefined;

/** Sets the route of a host that lacks one. A route that a welcome has set meanwhile is kept. */
export const rememberAccount = (storage: Storage, key: Key, hub: string, account: string) =>
  changeHost(storage, key, (saved) => (saved && lacksRoute(saved) ? { ...saved, hub, account } : undefined));

export const rememberListing = (storage: Storage, key: Key, listed: string, namesakes: Key[]) =>
  changeHost(storage, key, (saved) => saved && { ...saved, listed, namesakes });

export async function forgetHost(storage: Storage, key: Key): Promise<void> {
  await endAccess(storage, key);
  await storage.database.delete("hosts", key);
}

async function changeHost(
  storage: Storage,
  key: Key,
  change: (saved?: shapes.KnownHost) => shapes.KnownHost | undefined,
): Promise<void> {
  const { store, done } = await storage.database.transaction("hosts", "readwrite");
  const write = async () => {
    const saved = await store.get(key);
    if (saved !== undefined && !storage.readable(shapes.knownHost, saved, "host")) return;
    const changed = change(saved);
    if (changed) await store.put(changed, key);
  };
  await Promise.all([write(), done]);
}
