// Decides where a transcript opens: at a linked record, where the user was, at the first unread, or at the end.

import { useEffect, useEffectEvent, useLayoutEffect } from "react";
import { useStore } from "zustand";
import type { ConversationId, Summary } from "../../core/protocol/types";
import type { Reading } from "../../core/sync/reading";
import { useTranscriptScope } from "./context";
import type { Layout } from "./layout";
import type { Scroller } from "./scroller";
import type { Place } from "./viewport";

/** How many conversations have their scroll position remembered. */
const MAX_PLACES = 50;

/** A place is kept only until the conversation's `active` changes. What is unread then matters more. */
const places = new Map<ConversationId, { place: Place; active?: string }>();

interface Options {
  scroller: Scroller;
  reading: Reading;
  summary?: Summary;
  order?: number;
  layout: Layout;
}

export function usePosition({ scroller, reading, summary, order, layout }: Options): void {
  const { end } = layout;
  const { conversation } = useTranscriptScope();
  const { unread, arrivals, present } = useStore(reading.state);
  const reached = useStore(scroller.reached);

  const restore = useEffectEvent(() => {
    const known = places.get(conversation);
    if (known && known.active === summary?.active) scroller.toRemembered(known.place);
  });
  const remember = useEffectEvent(() => {
    places.delete(conversation);
    if (scroller.place) places.set(conversation, { place: scroller.place, active: summary?.active });
    for (const oldest of [...places.keys()].slice(0, -MAX_PLACES)) places.delete(oldest);
  });
  useLayoutEffect(() => {
    if (order) scroller.toOrder(order);
    else restore();
    return () => remember();
  }, [scroller, order]);

  // Until the host answers it may be offline, and then only what is loaded can be read.
  const open = useEffectEvent(() => scroller.toUnread(arrivals > 0 || layout.has(unread ?? 0) ? unread : undefined));
  useLayoutEffect(() => open(), [arrivals]);
  useEffect(() => (present ? () => scroller.releaseIfAtEnd() : undefined), [scroller, present]);
  useEffect(() => {
    // `reached` is from before a jump that this render has begun, so the store is read again.
    if (summary && present) reading.saw(scroller.reached.getState(), end, summary);
  }, [reading, scroller, reached, end, summary, present]);
}
