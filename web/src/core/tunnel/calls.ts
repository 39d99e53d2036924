// Sends queries and changes, and retries them on a new link where that is safe.

import { v7 as uuid } from "uuid";
import type { ChangeMethod, Method, Output, Params, QueryMethod, Request } from "../protocol/methods";
import type { Connection } from "./connection";
import { isUncertain, ConnectionLost } from "./failure";
import type { Link } from "./link";

/** How long a change waits for a link. After that, the user may no longer want it. */
const CHANGE_TIMEOUT = 30_000;
const RETRY_PAUSE = 250;

/** Sends one request on one link, and passes each reply to `value`. */
export function stream<M extends Method>(
  link: Link,
  request: Request<M>,
  value: (value: Output<M>) => void,
  signal?: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const end = (failure?: Error) => {
      signal?.removeEventListener("abort", abort);
      if (failure) reject(failure);
      else resolve();
    };
    const close = link.open(request, { value, end });
    const abort = () => {
      close();
      end(new ConnectionLost("disconnected"));
    };
    signal?.addEventListener("abort", abort);
  });
}

/** Sends one request on one link, and resolves with its single reply. */
export function call<M extends ChangeMethod | QueryMethod>(link: Link, request: Request<M>, signal?: AbortSignal) {
  return new Promise<Output<M>>((resolve, reject) => {
    stream(link, request, resolve, signal).then(() => reject(new ConnectionLost("disconnected")), reject);
  });
}

/** Resolves with the link once the connection is online. */
export function online({ state }: Connection, signal: AbortSignal): Promise<Link> {
  return new Promise((resolve, reject) => {
    const check = () => {
      const { link } = state.getState();
      if (!link && !signal.aborted) return;
      unsubscribe();
      signal.removeEventListener("abort", check);
      if (link && !signal.aborted) resolve(link);
      else reject(new ConnectionLost("disconnected"));
    };
    const unsubscribe = state.subscribe(check);
    signal.addEventListener("abort", check);
    check();
  });
}

const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE));

/** Retries `attempt` on each new link until it succeeds, the host refuses, or `signal` aborts. */
export async function retryAcrossLinks<T>(
  to: Connection,
  signal: AbortSignal,
  attempt: (link: Link) => Promise<T>,
): Promise<T> {
  for (; ; await pause()) {
    const link = await online(to, signal);
    try {
      return await attempt(link);
    } catch (error) {
      if (!isUncertain(error)) throw error;
    }
  }
}

/** Sends a query, and retries until the host answers or `signal` aborts. */
export function query<M extends QueryMethod>(to: Connection, method: M, params: Params<M>, signal: AbortSignal) {
  return retryAcrossLinks(to, signal, (link) => call(link, { method, params }, signal));
}

/** Retries a change under one id, which makes it idempotent. A new epoch forgets ids, so it ends the retries. */
export async function change<M extends ChangeMethod>(to: Connection, method: M, params: Params<M>, id = uuid()) {
  const epoch = () => to.state.getState().welcome?.epoch;
  const firstEpoch = epoch();
  const timeout = AbortSignal.timeout(CHANGE_TIMEOUT);
  for (let sent = false; ; sent = true, await pause()) {
    const link = await online(to, timeout).catch(() => undefined);
    if (!link || epoch() !== firstEpoch) throw new ConnectionLost(sent ? "outcome_unknown" : "disconnected");
    try {
      return await call(link, { method, params, id });
    } catch (error) {
      if (!isUncertain(error)) throw error;
    }
  }
}
