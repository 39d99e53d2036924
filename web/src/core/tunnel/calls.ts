// Sends queries and changes, and retries them on a new link where that is safe. Large requests and
// results resume, so a lost link costs only what was in flight.

import { v7 as uuid } from "uuid";
import { MAX_REQUEST, MAX_UNSPOOLED } from "../protocol/limits";
import type { ChangeMethod, FeedMethod, Method, Output, Params, QueryMethod, Request } from "../protocol/methods";
import type { Spooled } from "../protocol/types";
import { encode } from "../protocol/utf8";
import type { Baseline } from "./baseline";
import type { Connection } from "./connection";
import { isRefusal, isUncertain, ConnectionLost, Refusal } from "./failure";
import type { Link, Listener } from "./link";
import { Part, Parts, UnfinishedResults } from "./parts";
import { shared } from "./shared";
import { asBulk, withSpooled } from "./spool";

/** How long a change waits for a link. After that, the user may no longer want it. */
const CHANGE_TIMEOUT = 30_000;
const RETRY_PAUSE = 250;
const OVERLOADED_PAUSE = 2_000;

/** Sends one request on one link, and passes each reply to `value`. */
export function stream<M extends Method>(
  link: Link,
  request: Request<M>,
  value: (value: Output<M>) => void,
  signal?: AbortSignal,
  following?: Pick<Listener<Output<M>>, "baseline" | "refused">,
): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const end = (failure?: Error) => {
      signal?.removeEventListener("abort", abort);
      if (failure) reject(failure);
      else resolve();
    };
    const close = link.open(request, { value, end, ...following });
    const abort = () => {
      close();
      end(new ConnectionLost("disconnected"));
    };
    signal?.addEventListener("abort", abort);
  });
}

/** Resolves with the first result that `read` passes on. */
function first<T>(read: (value: (value: T) => void) => Promise<void>): Promise<T> {
  return new Promise((resolve, reject) => {
    read(resolve).then(() => reject(new ConnectionLost("disconnected")), reject);
  });
}

/** The JSON of a change's parameters, if it is so large that it goes through the spool. */
function largeJson(params: unknown): Blob | undefined {
  const json = encode(JSON.stringify(params));
  if (json.length > MAX_REQUEST) throw new Refusal("too_large");
  return json.length > MAX_UNSPOOLED ? new Blob([json]) : undefined;
}

/** The name under which `call` spools a change's parameters, if it does. */
export async function spooledName(params: unknown, signal: AbortSignal): Promise<Spooled | undefined> {
  const json = largeJson(params);
  return json && (await asBulk(json, signal)).spooled;
}

/** Sends one request on one link, and resolves with its single reply. A large change resumes when repeated. */
export async function call<M extends ChangeMethod | QueryMethod>(
  link: Link,
  request: Request<M>,
  signal = new AbortController().signal,
  progress?: () => void,
): Promise<Output<M>> {
  const ask = (sent: Request<M>) => first<Output<M>>((value) => stream(link, sent, value, signal));
  const json = request.id ? largeJson(request.params) : undefined;
  if (!json) return ask(request);
  const bulk = await asBulk(json, signal, progress);
  return withSpooled(link, [bulk], signal, () => ask({ ...request, params: {}, spooled: bulk.spooled }));
}

/** Like `stream`, but continues after `parts`. If the host's results have changed, it clears them and fails. */
async function resume<M extends QueryMethod | FeedMethod>(
  link: Link,
  request: Request<M>,
  parts: Parts,
  value: (value: Output<M>) => void,
  signal: AbortSignal,
): Promise<void> {
  function receive(reply: Output<M> | Part) {
    if (!(reply instanceof Part)) return value(reply);
    const json = parts.add(reply);
    if (json !== undefined) value(JSON.parse(json) as Output<M>);
  }
  try {
    await stream(link, { ...request, resume: parts.cursor }, receive, signal);
  } catch (error) {
    if (!isRefusal(error, "stale_cursor")) throw error;
    parts.clear();
    throw new ConnectionLost("disconnected");
  }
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

const unfinishedResults = shared(UnfinishedResults);

/** Sends a query, and retries until the host answers or `signal` aborts. */
export async function query<M extends QueryMethod>(to: Connection, method: M, params: Params<M>, signal: AbortSignal) {
  const unfinished = unfinishedResults(to, "");
  const key = JSON.stringify([method, params]);
  const parts = unfinished.take(key);
  // This must be done at once, because the query that replaces this one starts right after the abort.
  const keep = () => unfinished.keep(key, parts);
  signal.addEventListener("abort", keep);
  try {
    return await retryAcrossLinks(to, signal, (link) =>
      first<Output<M>>((value) => resume(link, { method, params }, parts, value, signal)),
    );
  } finally {
    signal.removeEventListener("abort", keep);
  }
}

/** Reads a feed that ends, across links. `restart` is called before its first result, and if it starts over. */
export function readFeed<M extends FeedMethod>(
  to: Connection,
  request: Request<M>,
  reader: { restart(): void; value: (value: Output<M>) => void },
  signal: AbortSignal,
): Promise<void> {
  const parts = new Parts();
  return retryAcrossLinks(to, signal, (link) => {
    if (!parts.cursor) reader.restart();
    return resume(link, request, parts, reader.value, signal);
  });
}

/** Retries a change under one id, which makes it idempotent. A new epoch forgets ids, so it ends the retries. */
export async function change<M extends ChangeMethod>(to: Connection, method: M, params: Params<M>, id = uuid()) {
  const epoch = () => to.state.getState().welcome?.epoch;
  const firstEpoch = epoch();
  let timeout = AbortSignal.timeout(CHANGE_TIMEOUT);
  // A large change may take minutes, so the wait starts again whenever it gets further.
  const progress = () => (timeout = AbortSignal.timeout(CHANGE_TIMEOUT));
  for (let sent = false; ; sent = true, await pause()) {
    const link = await online(to, timeout).catch(() => undefined);
    if (!link || epoch() !== firstEpoch) throw new ConnectionLost(sent ? "outcome_unknown" : "disconnected");
    try {
      return await call(link, { method, params, id }, undefined, progress);
    } catch (error) {
      if (!isUncertain(error)) throw error;
    }
  }
}

/**
 * Sends a query that the host repeats `every` so many seconds, or else runs once. Its results come as deltas
 * from `baseline`. A refusal is a result too, and does not end the repeats.
 */
export function poll<M extends QueryMethod>(
  to: Connection,
  { method, params, every, baseline }: { method: M; params: Params<M>; every?: number; baseline: Baseline },
  answer: (answer: { value?: Output<M>; error?: unknown }) => void,
  signal: AbortSignal,
): Promise<void> {
  const following = { baseline, refused: (error: unknown) => answer({ error }) };
  return retryAcrossLinks(to, signal, (link) => {
    const request = { method, params, follow: { after: baseline.cursor, every } };
    return stream(link, request, (value) => answer({ value }), signal, following).catch(async (error: unknown) => {
      if (!isRefusal(error, "overloaded")) throw error;
      await new Promise((resolve) => setTimeout(resolve, OVERLOADED_PAUSE));
      throw new ConnectionLost("disconnected");
    });
  });
}
