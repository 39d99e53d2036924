// Versions, migration, and data that cannot be read.

import { expect, test } from "vitest";
import "../testing/browser";
import { HOST, welcome } from "../testing/peer";
import { MIGRATIONS, Storage, type Database } from "./database";
import { loadDraft } from "./drafts";
import { deviceSecret, knownHosts, rememberHost } from "./identity";
import { listOutgoing } from "./outbox";

test("tabs that start together agree on one key", async () => {
  const secrets = await Promise.all([1, 2, 3].map(async () => deviceSecret(await Storage.open())));
  expect(new Set(secrets).size).toBe(1);
});

test("an older database is migrated with its data, and the tab that held it is told", async () => {
  const old = await Storage.open(MIGRATIONS.slice(0, 1));
  const secret = await deviceSecret(old);
  const current = await Storage.open();
  expect(await deviceSecret(current)).toBe(secret);
  expect(current.database.objectStoreNames).toContain("records");
  expect(old.troubles.getState()).toEqual(["superseded"]);
});

test("a newer database is refused and left as it is", async () => {
  const future = [...MIGRATIONS, (database: Database) => database.deleteObjectStore("lists")];
  const newer = await Storage.open(future);
  const secret = await deviceSecret(newer);
  await expect(Storage.open()).rejects.toMatchObject({ problem: "newer" });
  expect(await deviceSecret(newer)).toBe(secret);
});

test("an unreadable key is never replaced", async () => {
  const storage = await Storage.open();
  await storage.database.put("device", { odd: true }, "secret");
  await expect(deviceSecret(storage)).rejects.toMatchObject({ problem: "unreadable" });
  expect(await storage.database.get("device", "secret")).toEqual({ odd: true });
});

test("unreadable hosts, messages and drafts are reported and kept", async () => {
  const storage = await Storage.open();
  const { database } = storage;
  await database.put("hosts", "odd", HOST);
  await database.put("outbox", { text: 7 });
  await database.put("drafts", "odd", [HOST, "c"]);

  await rememberHost(storage, HOST, welcome());
  expect(await knownHosts(storage)).toEqual([]);
  expect(await listOutgoing(storage, HOST)).toEqual([]);
  expect(await loadDraft(storage, HOST, "c")).toBeUndefined();

  expect(storage.troubles.getState()).toEqual(["host", "message", "draft"]);
  const kept = await Promise.all([database.getAll("hosts"), database.getAll("outbox"), database.getAll("drafts")]);
  expect(kept).toEqual([["odd"], [{ text: 7, place: 1 }], ["odd"]]);
});
