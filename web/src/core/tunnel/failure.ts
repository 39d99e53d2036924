// The two ways in which a call fails. The difference decides whether it may be tried again.

import type { Code } from "../protocol/types";

export class Failure extends Error {
  constructor(
    readonly code: Code,
    message: string = code,
  ) {
    super(message);
  }
}

/** The host answered no. */
export class Refusal extends Failure {}

/** This device said no, and its message is already in the reader's language. */
export class OwnRefusal extends Refusal {}

/** The tunnel closed first, so nobody here knows what the host did. */
export class Lost extends Failure {}

/** The hub answered no. */
export class HubRefusal extends Refusal {}

/** The hub gave no answer. */
export class HubAway extends Lost {}

const CLOSURES: Code[] = [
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

/** A reason given outside the tunnel. A hub cannot speak for a host, so only those that are its own are believed. */
export const closure = (claimed: string) => new Lost(CLOSURES.find((code) => code === claimed) ?? "disconnected");

export const isRefusal = (error: unknown, ...codes: Code[]) => error instanceof Refusal && codes.includes(error.code);

export const isUncertain = (error: unknown) =>
  error instanceof Lost || isRefusal(error, "outcome_unknown", "shutting_down");

export const asLost = (error: unknown) => (error instanceof Lost ? error : new Lost("malformed", String(error)));
