// Caches objects by connection, so that they outlive the screens that use them.

import type { Connection } from "./connection";

/** Returns a getter that creates at most one instance of `Kind` for each connection and id. */
export function shared<T>(Kind: new (connection: Connection, id: string) => T) {
  const known = new WeakMap<Connection, Map<string, T>>();
  return (connection: Connection, id: string): T => {
    const instances = known.get(connection) ?? new Map<string, T>();
    const instance = instances.get(id) ?? new Kind(connection, id);
    known.set(connection, instances.set(id, instance));
    return instance;
  };
}
