// Tests the database's versions and migrations, reconnection, and unreadable data.

import { forceCloseDatabase, IDBFactory } from "fake-indexeddb";
import { openDB, unwrap } from "idb";
import { expect, onTestFinished, test, vi } from "vitest";
import "../../testing/browser";
import { HOST, welcome } from "../../testing/peer";
import { MIGRATIONS, Storage, type Database } from "./database";
import { loadDraft } from "./drafts";
import { deviceSecret, knownHosts, rememberHost } from "./identity";
import { listOutgoing } from "./outbox";

test("tabs that start together agree on one key", async () => {
  const secrets = await Promise.all([1, 2, 3].map(async () => deviceSecret(await Storage.open())));
  expect(new Set(secrets).size).toBe(1);
});

/** Creates the database as the first release did. */
const createReleased = () =>
  openDB("daymark", 4, {
    upgrade(database) {
      const names = ["device", "hosts", "drafts", "files", "lists", "ranges", "records", "edits", "signIns"];
      for (const name of names) database.createObjectStore(name);
      database.createObjectStore("outbox", { keyPath: "place", autoIncrement: true });
    },
  });

async function layoutOf(storage: Storage) {
  const database = await storage.database.open();
  const stores = [...database.objectStoreNames].map((name) => {
    const { keyPath, autoIncrement, indexNames } = database.transaction(name).store;
    return { name, keyPath, autoIncrement, indexes: [...indexNames] };
  });
  return { version: database.version, stores };
}

test("the first release's database opens with its data, and has the layout of a new one", async () => {
  const fresh = await layoutOf(await Storage.open());
  globalThis.indexedDB = new IDBFactory();
  const released = await createReleased();
  await released.put("device", HOST, "secret");
  released.close();
  const storage = await Storage.open();
  expect(await deviceSecret(storage)).toBe(HOST);
  expect(await layoutOf(storage)).toEqual(fresh);
});

test("a migration runs once and keeps the data, and the tab with the old version is told", async () => {
  const old = await Storage.open();
  const secret = await deviceSecret(old);
  const step = vi.fn();
  const current = await Storage.open([...MIGRATIONS, step]);
  expect(await deviceSecret(current)).toBe(secret);
  expect(step).toHaveBeenCalledOnce();
  expect(old.warnings.getState()).toEqual(["superseded"]);
  await expect(deviceSecret(old)).rejects.toMatchObject({ problem: "newer" });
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

  await rememberHost(storage, HOST, welcome(), { hub: null });
  expect(await knownHosts(storage)).toEqual([]);
  expect(await listOutgoing(storage, HOST)).toEqual([]);
  expect(await loadDraft(storage, HOST, "c")).toBeUndefined();

  expect(storage.warnings.getState()).toEqual(["host", "message", "draft"]);
  const kept = await Promise.all([database.getAll("hosts"), database.getAll("outbox"), database.getAll("drafts")]);
  expect(kept).toEqual([["odd"], [{ text: 7, place: 1 }], ["odd"]]);
});

test("a connection that the browser closes, with or without an event, is opened again", async () => {
  const storage = await Storage.open();
  const secret = await deviceSecret(storage);
  forceCloseDatabase(unwrap(await storage.database.open()) as never);
  expect(await deviceSecret(storage)).toBe(secret);

  (await storage.database.open()).close();
  await Promise.all(["first", "last"].map((text) => storage.database.put("files", text, "file")));
  expect(await storage.database.get("files", "file")).toBe("last");
  expect(storage.warnings.getState()).toEqual([]);
});

test("a failure to reopen is not final", async () => {
  const storage = await Storage.open();
  storage.database.disconnect();
  vi.spyOn(indexedDB, "open").mockImplementationOnce(() => {
    throw new DOMException("Connection to Indexed Database server lost.", "UnknownError");
  });
  await expect(storage.database.count("files")).rejects.toMatchObject({ problem: "unavailable" });
  expect(await storage.database.count("files")).toBe(0);
});

test("the browser is asked not to evict the database", async () => {
  const persist = vi.fn(() => Promise.resolve(true));
  vi.stubGlobal("navigator", { storage: { persist } });
  onTestFinished(() => void vi.unstubAllGlobals());
  await Storage.open();
  expect(persist).toHaveBeenCalledOnce();
});
