// Opens this origin's IndexedDB database, migrates it, and reports what cannot be read.

import { openDB, type DBSchema, type IDBPDatabase } from "idb";
import { is, type GenericSchema } from "valibot";
import { createStore } from "zustand/vanilla";
import type { ConversationId, Key, WorkspaceId } from "../protocol/types";
import { ReopeningDatabase } from "./reopening";

/** Values are `unknown` because another version may have written them. Each is checked as it is read. */
interface Layout extends DBSchema {
  device: { key: "secret"; value: unknown };
  hosts: { key: Key; value: unknown };
  signIns: { key: string; value: unknown };
  outbox: { key: number; value: unknown };
  drafts: { key: [Key, ConversationId] | [Key, "form", string]; value: unknown };
  files: { key: string; value: unknown };
  edits: { key: [Key, WorkspaceId, ...string[]]; value: unknown };
  lists: { key: Key | [Key, ConversationId]; value: unknown };
  ranges: { key: [Key, ConversationId]; value: unknown };
  records: { key: [Key, ConversationId, number]; value: unknown };
}

export type Database = IDBPDatabase<Layout>;

const NAME = "daymark";

/** Step n takes version n to n + 1. Only ever append. */
export const MIGRATIONS: ((database: Database) => void)[] = [
  // What exists nowhere else.
  (database) => {
    for (const name of ["device", "hosts", "drafts", "files"] as const) database.createObjectStore(name);
    database.createObjectStore("outbox", { keyPath: "place", autoIncrement: true });
  },
  // Copies of what the host has.
  (database) => {
    for (const name of ["lists", "ranges", "records"] as const) database.createObjectStore(name);
  },
  // Unsaved text in files.
  (database) => void database.createObjectStore("edits"),
  // Sign-ins to hubs.
  (database) => void database.createObjectStore("signIns"),
];

export class StorageError extends Error {
  constructor(
    readonly problem: "newer" | "unavailable" | "unreadable" | "outbox_full",
    cause?: unknown,
  ) {
    super(problem, { cause });
  }
}

export type Trouble = "host" | "message" | "draft" | "edit" | "cache" | "unsaved" | "superseded";

export class Storage {
  /** Each kind of trouble met so far, once. */
  readonly troubles = createStore<Trouble[]>(() => []);

  readonly database: ReopeningDatabase<Layout>;

  private constructor(migrations: typeof MIGRATIONS) {
    this.database = new ReopeningDatabase(() => this.connect(migrations));
  }

  static async open(migrations = MIGRATIONS): Promise<Storage> {
    const storage = new Storage(migrations);
    await storage.database.open();
    // iOS can break a background page's connection without any event, so a page that returns takes a new one.
    if ("document" in globalThis) {
      document.addEventListener("visibilitychange", () => document.hidden || storage.database.disconnect());
    }
    // Otherwise the browser may evict the device's key and unsent text. An insecure origin cannot ask.
    if ("navigator" in globalThis && "storage" in navigator) navigator.storage.persist().catch(() => false);
    return storage;
  }

  private async connect(migrations: typeof MIGRATIONS): Promise<Database> {
    // Opening again would recreate a database that another tab has deleted.
    if (this.troubles.getState().includes("superseded")) throw new StorageError("newer");
    try {
      const database = await openDB<Layout>(NAME, migrations.length, {
        upgrade: (upgrading, from) => migrations.slice(from).forEach((step) => step(upgrading)),
      });
      // A newer tab cannot migrate until this one lets go.
      database.addEventListener("versionchange", () => {
        database.close();
        this.report("superseded");
      });
      return database;
    } catch (error) {
      const newer = error instanceof Error && error.name === "VersionError";
      if (newer) this.report("superseded");
      throw new StorageError(newer ? "newer" : "unavailable", error);
    }
  }

  /** Whether `value` has the shape. If not, it is reported, and the caller must leave it as it is. */
  readable<T>(shape: GenericSchema<T>, value: unknown, otherwise: Trouble): value is T {
    if (is(shape, value)) return true;
    this.report(otherwise);
    return false;
  }

  /** For a write that the page can go on without. */
  attempt(write: Promise<unknown>): void {
    write.catch(() => this.report("unsaved"));
  }

  report(trouble: Trouble): void {
    const known = this.troubles.getState();
    if (!known.includes(trouble)) this.troubles.setState([...known, trouble], true);
  }
}

/** Every key that begins with these parts. An array sorts after any string or number. */
export const under = (...parts: string[]) => IDBKeyRange.bound(parts, [...parts, []]);
