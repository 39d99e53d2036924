// A connection to IndexedDB that is opened again after the browser has closed it, as iOS does in the background.

import type { DBSchema, IDBPDatabase, IDBPTransaction, StoreNames } from "idb";

/** What an operation fails with on a connection that is closed, or whose storage process has gone. */
const CONNECTION_LOST = ["InvalidStateError", "UnknownError", "AbortError"];

export class ReopeningDatabase<Layout extends DBSchema> {
  private connection?: Promise<IDBPDatabase<Layout>>;

  constructor(private readonly connect: () => Promise<IDBPDatabase<Layout>>) {}

  readonly get: IDBPDatabase<Layout>["get"] = (...args) => this.use((it) => it.get(...args));
  readonly getAll: IDBPDatabase<Layout>["getAll"] = (...args) => this.use((it) => it.getAll(...args));
  readonly getAllKeys: IDBPDatabase<Layout>["getAllKeys"] = (...args) => this.use((it) => it.getAllKeys(...args));
  readonly count: IDBPDatabase<Layout>["count"] = (...args) => this.use((it) => it.count(...args));
  readonly put: IDBPDatabase<Layout>["put"] = (...args) => this.use((it) => it.put(...args));
  readonly delete: IDBPDatabase<Layout>["delete"] = (...args) => this.use((it) => it.delete(...args));

  /** Make the first request as soon as this resolves, or the transaction commits empty. */
  transaction<Name extends StoreNames<Layout>, Mode extends IDBTransactionMode = "readonly">(
    store: Name,
    mode?: Mode,
    options?: IDBTransactionOptions,
  ): Promise<IDBPTransaction<Layout, [Name], Mode>>;
  transaction<Names extends StoreNames<Layout>[], Mode extends IDBTransactionMode = "readonly">(
    stores: Names,
    mode?: Mode,
    options?: IDBTransactionOptions,
  ): Promise<IDBPTransaction<Layout, Names, Mode>>;
  transaction(
    stores: StoreNames<Layout> | StoreNames<Layout>[],
    mode?: IDBTransactionMode,
    options?: IDBTransactionOptions,
  ): Promise<unknown> {
    return this.use((it) => it.transaction(Array.isArray(stores) ? stores : [stores], mode, options));
  }

  /** The connection, opened if there is none. After a failure, the next call tries again. */
  open(): Promise<IDBPDatabase<Layout>> {
    if (this.connection) return this.connection;
    const connection = this.connect();
    const drop = () => this.drop(connection);
    connection.then((database) => {
      database.addEventListener("close", drop);
      // Safari can lose a connection without closing it. Its transactions then abort with this error.
      database.addEventListener("abort", ({ target }) => {
        if (target instanceof IDBTransaction && target.error?.name === "UnknownError") drop();
      });
    }, drop);
    this.connection = connection;
    return connection;
  }

  /** Transactions that have begun still finish, and the next operation opens a new connection. */
  disconnect(): void {
    if (this.connection) this.drop(this.connection);
  }

  private drop(connection: Promise<IDBPDatabase<Layout>>): void {
    if (this.connection !== connection) return;
    this.connection = undefined;
    connection.then((database) => database.close()).catch(() => undefined);
  }

  /** An operation that fails for a lost connection has written nothing, so it is tried once on a new one. */
  private async use<T>(operation: (database: IDBPDatabase<Layout>) => T | Promise<T>): Promise<T> {
    const connection = this.open();
    try {
      return await operation(await connection);
    } catch (error) {
      if (!(error instanceof DOMException && CONNECTION_LOST.includes(error.name))) throw error;
      this.drop(connection);
      return operation(await this.open());
    }
  }
}
