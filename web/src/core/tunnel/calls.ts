// Queries and changes, carried across lost links where that is safe.

import { v7 as uuid } from "uuid";
import type { ChangeMethod, Method, Output, Params, QueryMethod, Request } from "../protocol/methods";
import type { Connection } from "./connection";
import { isUncertain, Lost } from "./failure";
import type { Link } from "./link";

/** How long a change waits for a link. Any later, and it may no longer be what the person wants. */
const CHANGE_PATIENCE = 30_000;
const RETRY_PAUSE = 250;

/** Every reply to one request on one link. */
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
      end(new Lost("disconnected"));
    };
    signal?.addEventListener("abort", abort);
  });
}

/** The one reply to a request on one link. */
export function call<M extends ChangeMethod | QueryMethod>(link: Link, request: Request<M>, signal?: AbortSignal) {
  return new Promise<Output<M>>((resolve, reject) => {
    stream(link, request, resolve, signal).then(() => reject(new Lost("disconnected")), reject);
  });
}

export function online({ state }: Connection, signal: AbortSignal): Promise<Link> {
  return new Promise((resolve, reject) => {
    const look = () => {
      const { link } = state.getState();
      if (!link && !signal.aborted) return;
      unsubscribe();
      signal.removeEventListener("abort", look);
      if (link && !signal.aborted) resolve(link);
      else reject(new Lost("disconnected"));
    };
    const unsubscribe = state.subscribe(look);
    signal.addEventListener("abort", look);
    look();
  });
}

const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE));

/** Tries on one link after another, until it works, the host refuses or the caller leaves. */
export async function persist<T>(to: Connection, signal: AbortSignal, attempt: (link: Link) => Promise<T>): Promise<T> {
  for (; ; await pause()) {
    const link = await online(to, signal);
    try {
      return await attempt(link);
    } catch (error) {
      if (!isUncertain(error)) throw error;
    }
  }
}

/** Asks until the host answers or the caller leaves. */
export function query<M extends QueryMethod>(to: Connection, method: M, params: Params<M>, signal: AbortSignal) {
  return persist(to, signal, (link) => call(link, { method, params }, signal));
}

/** Repeats a change under one id, which the host runs once. Another epoch has forgotten the id, so that ends it. */
export async function change<M extends ChangeMethod>(to: Connection, method: M, params: Params<M>, id = uuid()) {
  const epoch = () => to.state.getState().welcome?.epoch;
  const [began, patience] = [epoch(), AbortSignal.timeout(CHANGE_PATIENCE)];
  for (let sent = false; ; sent = true, await pause()) {
    const link = await online(to, patience).catch(() => undefined);
    if (!link || epoch() !== began) throw new Lost(sent ? "outcome_unknown" : "disconnected");
    try {
      return await call(link, { method, params, id });
    } catch (error) {
      if (!isUncertain(error)) throw error;
    }
  }
}
