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
  drafts: { key: [Key, ConversationId] | [Key, "form" | "comment" | "review", string]; value: unknown };
  files: { key: string; value: unknown };
  edits: { key: [Key, WorkspaceId, ...string[]]; value: unknown };
  lists: { key: Key | [Key, ConversationId]; value: unknown };
  ranges: { key: [Key, ConversationId]; value: unknown };
  records: { key: [Key, ConversationId, number]; value: unknown };
}

export type Database = IDBPDatabase<Layout>;

const NAME = "daymark";

/** The version of the first release. Lower versions were never released, and fail to open. */
const FIRST_VERSION = 4;

/** Step n takes version `FIRST_VERSION + n` to the next version. Only ever append. */
export const MIGRATIONS: ((database: Database) => void)[] = [];

/** Creates the stores of `FIRST_VERSION`. Do not change this: add a migration instead. */
function createStores(database: Database): void {
  // Data that exists only in this browser.
  for (const name of ["device", "hosts", "signIns", "drafts", "files", "edits"] as const)
    database.createObjectStore(name);
  database.createObjectStore("outbox", { keyPath: "place", autoIncrement: true });
  // Cached copies of the host's data.
  for (const name of ["lists", "ranges", "records"] as const) database.createObjectStore(name);
}

export class StorageError extends Error {
  constructor(
    readonly problem: "newer" | "unavailable" | "unreadable" | "outbox_full" | "comments_changed",
    cause?: unknown,
  ) {
    super(problem, { cause });
  }
}

/** What could not be read, or `unsaved` after a failed write, or `superseded` after another tab's upgrade. */
export type StorageWarning = "host" | "message" | "draft" | "edit" | "cache" | "unsaved" | "superseded";

export class Storage {
  /** The warnings reported so far, without duplicates. */
  readonly warnings = createStore<StorageWarning[]>(() => []);

  readonly database: ReopeningDatabase<Layout>;

  private constructor(migrations: typeof MIGRATIONS) {
    this.database = new ReopeningDatabase(() => this.connect(migrations));
  }

  static async open(migrations = MIGRATIONS): Promise<Storage> {
    const storage = new Storage(migrations);
    await storage.database.open();
    // iOS can break a background page's connection without any event, so reconnect when the page returns.
    if ("document" in globalThis) {
      document.addEventListener("visibilitychange", () => document.hidden || storage.database.disconnect());
    }
    // Ask the browser not to evict the device's key and unsent text. An insecure origin lacks this API.
    if ("navigator" in globalThis && "storage" in navigator) navigator.storage.persist().catch(() => false);
    return storage;
  }

  private async connect(migrations: typeof MIGRATIONS): Promise<Database> {
    // Opening again would recreate a database that another tab has deleted.
    if (this.warnings.getState().includes("superseded")) throw new StorageError("newer");
    try {
      const database = await openDB<Layout>(NAME, FIRST_VERSION + migrations.length, {
        upgrade(upgrading, from) {
          if (from < FIRST_VERSION) createStores(upgrading);
          for (const step of migrations.slice(Math.max(from - FIRST_VERSION, 0))) step(upgrading);
        },
      });
      // A tab with a newer client cannot migrate until this connection closes.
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

  /** Validates `value`. If it is invalid, this reports a warning, and the caller must not overwrite it. */
  readable<T>(shape: GenericSchema<T>, value: unknown, otherwise: StorageWarning): value is T {
    if (is(shape, value)) return true;
    this.report(otherwise);
    return false;
  }

  /** Runs a write in the background. A failure becomes a warning rather than an exception. */
  attempt(write: Promise<unknown>): void {
    write.catch(() => this.report("unsaved"));
  }

  report(warning: StorageWarning): void {
    const known = this.warnings.getState();
    if (!known.includes(warning)) this.warnings.setState([...known, warning], true);
  }
}

/** The range of all keys that begin with these parts. An array sorts after any string or number. */
export const under = (...parts: string[]) => IDBKeyRange.bound(parts, [...parts, []]);
