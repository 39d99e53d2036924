// The errors of a call. A refusal is a definite answer, while a lost connection leaves the outcome unknown.

import type { Code } from "../protocol/types";

export class Failure extends Error {
  constructor(
    readonly code: Code,
    message: string = code,
  ) {
    super(message);
  }
}

/** The host refused the call. */
export class Refusal extends Failure {}

/** The client itself refused. The message is already translated. */
export class LocalRefusal extends Refusal {}

/** The tunnel closed before the reply, so the host may or may not have run the call. */
export class ConnectionLost extends Failure {}

/** The hub refused the call. */
export class HubRefusal extends Refusal {}

/** The hub did not answer. */
export class HubUnreachable extends ConnectionLost {}

const HUB_CLOSE_CODES: Code[] = [
  "machine_offline",
  "machine_disabled",
  "machine_revoked",
  "machine_unknown",
  "signed_out",
  "ticket_invalid",
  "rate_limited",
  "overloaded",
  "conflict",
  "hub_stopping",
  "timed_out",
  "malformed",
];

/** Parses an unauthenticated close reason. A hub cannot speak for a host, so only hub codes are accepted. */
export const parseCloseReason = (claimed: string) =>
  new ConnectionLost(HUB_CLOSE_CODES.find((code) => code === claimed) ?? "disconnected");

export const isRefusal = (error: unknown, ...codes: Code[]) => error instanceof Refusal && codes.includes(error.code);

/** Whether the call's outcome is unknown, so that it should be retried. */
export const isUncertain = (error: unknown) =>
  error instanceof ConnectionLost || isRefusal(error, "outcome_unknown", "shutting_down");

export const asConnectionLost = (error: unknown) =>
  error instanceof ConnectionLost ? error : new ConnectionLost("malformed", String(error));
