// Reopens the IndexedDB connection after the browser has closed it, as iOS does in the background.

import type { DBSchema, IDBPDatabase, IDBPTransaction, StoreNames } from "idb";

/** The errors that an operation gets on a closed connection, or after the storage process has died. */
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

  /** Returns the connection, and opens it if needed. After a failure, the next call tries again. */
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

  /** Retries once on a new connection if the old one was lost. The failed operation has written nothing. */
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
