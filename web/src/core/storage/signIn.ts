// Stores this profile's sign-in to a hub. Each change is one transaction, so tabs agree without a lock.

import * as v from "valibot";
import { StorageError, type Storage } from "./database";

const signIn = v.object({
  token: v.nullable(v.string()),
  /** Counts this profile's sign-outs, to detect a sign-in that began before the latest one. */
  signOuts: v.number(),
  /** Tokens that are no longer used, and that the hub has not yet been told to revoke. */
  ending: v.array(v.string()),
});
export type StoredSignIn = v.InferOutput<typeof signIn>;

const NONE: StoredSignIn = { token: null, signOuts: 0, ending: [] };

/** A token is its account's id, a dot and a secret. */
export const accountOf = (token: string) => token.slice(0, token.indexOf("."));

/** `hub` is the hub's URL. One origin may serve several hubs, under different path prefixes. */
export async function loadSignIn({ database }: Storage, hub: string): Promise<StoredSignIn> {
  return checked(await database.get("signIns", hub));
}

export async function changeSignIn(
  { database }: Storage,
  hub: string,
  change: (saved: StoredSignIn) => StoredSignIn,
): Promise<void> {
  const { store, done } = await database.transaction("signIns", "readwrite", { durability: "strict" });
  const write = async () => store.put(change(checked(await store.get(hub))), hub);
  await Promise.all([write(), done]);
}

function checked(saved: unknown = NONE): StoredSignIn {
  if (!v.is(signIn, saved)) throw new StorageError("unreadable");
  return saved;
}
