// Objects that outlive the screens that use them.

import type { Connection } from "./connection";

/** Gives the one instance that there is for a connection and an id. */
export function shared<T>(Kind: new (connection: Connection, id: string) => T) {
  const known = new WeakMap<Connection, Map<string, T>>();
  return (connection: Connection, id: string): T => {
    const instances = known.get(connection) ?? new Map<string, T>();
    const instance = instances.get(id) ?? new Kind(connection, id);
    known.set(connection, instances.set(id, instance));
    return instance;
  };
}
