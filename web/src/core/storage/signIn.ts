// Stores this profile's sign-in to a hub. Each change is one transaction, so tabs agree without a lock.

import { is } from "valibot";
import { StorageError, type Storage } from "./database";
import * as shapes from "./shapes";

const NONE: shapes.SignIn = { token: null, signOuts: 0, ending: [] };

/** A token is its account's id, a dot and a secret. */
export const accountOf = (token: string) => token.slice(0, token.indexOf("."));

/** `hub` is the hub's URL. One origin may serve several hubs, under different path prefixes. */
export async function loadSignIn({ database }: Storage, hub: string): Promise<shapes.SignIn> {
  return checked(await database.get("signIns", hub));
}

export async function changeSignIn(
  { database }: Storage,
  hub: string,
  change: (saved: shapes.SignIn) => shapes.SignIn,
): Promise<void> {
  const { store, done } = await database.transaction("signIns", "readwrite", { durability: "strict" });
  const write = async () => store.put(change(checked(await store.get(hub))), hub);
  await Promise.all([write(), done]);
}

function checked(saved: unknown = NONE): shapes.SignIn {
  if (!is(shapes.signIn, saved)) throw new StorageError("unreadable");
  return saved;
}
