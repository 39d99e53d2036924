// Subscribes to a feed, and subscribes again on every new link.

import type { FeedMethod, Output, Params } from "../protocol/methods";
import type { Code } from "../protocol/types";
import type { Connection } from "./connection";
import { Refusal } from "./failure";

const RETRY_DELAY = 2_000;
/** Refusals that a retry on the same link cannot fix. */
const PERMANENT_REFUSALS: Code[] = ["forbidden", "not_found", "unknown_method", "bad_request"];

interface FeedOptions<M extends FeedMethod> {
  method: M;
  /** Called at each subscription, so that it can give the current cursor. */
  params(): Params<M>;
  value(value: Output<M>): void;
  refused?(refusal: Refusal): void;
  /** Whether to subscribe again when the page wakes, too. */
  onWake?: boolean;
}

export interface Feed {
  reopen(): void;
  stop: () => void;
}

export function follow<M extends FeedMethod>({ state }: Connection, options: FeedOptions<M>): Feed {
  let close: (() => void) | undefined;
  let retry: ReturnType<typeof setTimeout> | undefined;

  function closeCall() {
    clearTimeout(retry);
    close?.();
  }

  function reopen() {
    closeCall();
    const { link, welcome } = state.getState();
    if (link && !welcome?.capabilities.includes(options.method))
      return options.refused?.(new Refusal("unknown_method"));
    close = link?.open(
      { method: options.method, params: options.params() },
      {
        value: (value) => options.value(value),
        end(failure) {
          if (failure instanceof Refusal && PERMANENT_REFUSALS.includes(failure.code)) options.refused?.(failure);
          else retry = setTimeout(reopen, RETRY_DELAY);
        },
      },
    );
  }

  let stopped = false;
  const unsubscribe = state.subscribe((now, before) => {
    if (!stopped && (now.link !== before.link || (options.onWake && now.wakes !== before.wakes))) reopen();
  });
  reopen();
  return {
    reopen,
    stop() {
      stopped = true;
      unsubscribe();
      closeCall();
    },
  };
}
