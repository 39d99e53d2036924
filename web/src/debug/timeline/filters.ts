// Converts the Timeline's filters to and from the URL, and into the host's parameters.

import type { LogReplay } from "../../core/protocol/types";

export const FILTERS = ["kinds", "types", "since", "until", "first", "last", "device", "cause"] as const;

export type Filters = Partial<Record<(typeof FILTERS)[number], string>>;

const given = (read: (name: keyof Filters) => string | null | undefined) =>
  FILTERS.map((name) => [name, read(name)?.trim() ?? ""] as [string, string]).filter(([, value]) => value);

export function readFilters(query?: string): Filters {
  const fields = new URLSearchParams(query);
  return Object.fromEntries(given((name) => fields.get(name)));
}

export const writeFilters = (filters: Filters) =>
  new URLSearchParams(given((name) => filters[name])).toString() || undefined;

export const listOf = (text?: string) => text?.split(/[\s,]+/).filter(Boolean);

export function paramsOf({ kinds, types, first, last, ...rest }: Filters): LogReplay {
  const positions: [number, number] = [Number(first) || 0, Number(last) || Number.MAX_SAFE_INTEGER];
  return { ...rest, kinds: listOf(kinds), types: listOf(types), positions: first || last ? positions : undefined };
}
