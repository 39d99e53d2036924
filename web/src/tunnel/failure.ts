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

export const isUncertain = (error: unknown) =>
  error instanceof Lost || (error instanceof Refusal && ["outcome_unknown", "shutting_down"].includes(error.code));

export const asLost = (error: unknown) => (error instanceof Lost ? error : new Lost("malformed", String(error)));
