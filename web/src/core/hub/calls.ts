// Sends one HTTP call to a hub.

import { is, object, string } from "valibot";
import type { Code, HubCalls } from "../protocol/types";
import { HubUnreachable, HubRefusal } from "../tunnel/failure";

/** This is longer than the hub's own timeout for its mail server. */
const REQUEST_TIMEOUT = 30_000;

const failure = object({ code: string(), message: string() });

export type HubCall = keyof HubCalls;
export type HubParams<C extends HubCall> = HubCalls[C]["params"];
export type HubOutput<C extends HubCall> = HubCalls[C]["output"];

/** A response that is not in the hub's format, such as a proxy's 401, is treated as an unreachable hub. */
export async function post<C extends HubCall>(hub: string, name: C, params: HubParams<C>, token?: string) {
  const request = fetch(new URL(`api/${name}`, hub), {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify(params),
    // Under the page's own referrer policy, some browsers send the origin as "null".
    referrerPolicy: "same-origin",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT),
  });
  const answer = await request
    .then(async (response) => ({ status: response.status, body: (await response.json()) as unknown }))
    .catch(() => undefined);
  if (answer?.status === 200) return answer.body as HubOutput<C>;
  if (!is(failure, answer?.body) || (answer.status === 401) !== (answer.body.code === "signed_out")) {
    throw new HubUnreachable("disconnected");
  }
  throw new HubRefusal(answer.body.code as Code, answer.body.message);
}

export const isSignedOut = (error: unknown) => error instanceof HubRefusal && error.code === "signed_out";
