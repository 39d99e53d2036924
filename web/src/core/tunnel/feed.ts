// Subscribes to a feed, and subscribes again on every new link.

import type { FeedMethod, Output, Params } from "../protocol/methods";
import type { Code } from "../protocol/types";
import { Baseline } from "./baseline";
import type { Connection } from "./connection";
import { Refusal } from "./failure";

const RETRY_DELAY = 2_000;
/** Refusals that a retry on the same link cannot fix. */
const PERMANENT_REFUSALS: Code[] = ["forbidden", "not_found", "unknown_method", "bad_request"];
/** The feeds that send their whole value at each change. They are asked for as deltas, even across links. */
const WHOLE_VALUE_FEEDS: FeedMethod[] = [
  "actor.watch",
  "ask.watch",
  "browser.status",
  "chat.watch",
  "device.watch",
  "host.turns",
  "schedule.watch",
  "terminal.list",
  "workspace.watch",
];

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
  const baseline = WHOLE_VALUE_FEEDS.includes(options.method) ? new Baseline() : undefined;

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
      { method: options.method, params: options.params(), follow: baseline && { after: baseline.cursor } },
      {
        baseline,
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
