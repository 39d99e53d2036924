// Keeps a removed list item in place for a moment, so that the next item does not slide under a finger.

import { useEffect, useState } from "react";

const LINGER = 1_000;

interface Entry<T> {
  item: T;
  gone: boolean;
}

function merged<T extends { id: string }>(before: Entry<T>[], items: T[]): Entry<T>[] {
  const entries = items.map((item) => ({ item, gone: false }));
  const present = new Set(items.map(({ id }) => id));
  before.forEach(({ item }, index) => {
    if (present.has(item.id)) return;
    const previous = entries.findIndex((entry) => entry.item.id === before[index - 1]?.item.id);
    entries.splice(previous + 1, 0, { item, gone: true });
  });
  return entries;
}

/** `items` must keep its identity while it is unchanged. */
export function useLingering<T extends { id: string }>(items: T[] | undefined): Entry<T>[] {
  const [state, setState] = useState({ items, entries: merged<T>([], items ?? []) });
  if (state.items !== items) setState({ items, entries: merged(state.entries, items ?? []) });
  // Each removal restarts the timer, so nothing moves while the user works down the list.
  const leaving = state.entries.filter(({ gone }) => gone).length;
  useEffect(() => {
    if (!leaving) return;
    const timer = setTimeout(() => setState((it) => ({ ...it, entries: merged([], it.items ?? []) })), LINGER);
    return () => clearTimeout(timer);
  }, [leaving]);
  return state.entries;
}
