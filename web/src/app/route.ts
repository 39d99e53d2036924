// Routes live in the address's fragment, so that each tab has its own and any path prefix works.

import { useMemo, useSyncExternalStore } from "react";
import type { ConversationId } from "../protocol/types";

const PAGES = ["inbox", "new", "host", "devices"] as const;

export type Route =
  { page: "home" | (typeof PAGES)[number] } | { page: "conversation"; id: ConversationId; order?: number };

export function href(route: Route): string {
  if (route.page === "conversation") return `#/c/${route.id}${route.order ? `/${route.order}` : ""}`;
  return route.page === "home" ? "#/" : `#/${route.page}`;
}

function parse(hash: string): Route {
  const [, id, order] = /^#\/c\/([0-9a-f-]{36})(?:\/(\d+))?$/.exec(hash) ?? [];
  if (id) return { page: "conversation", id, order: Number(order) || undefined };
  return { page: PAGES.find((page) => hash === `#/${page}`) ?? "home" };
}

/** Leaves no history entry for the page that was left, which has done its job. */
export const moveOn = (route: Route) => location.replace(href(route));

function subscribe(changed: () => void) {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parse(hash), [hash]);
}

/** An invitation is a secret, so it leaves the address bar and the tab's history at once. */
export function takeInvitation(): string | undefined {
  const { hash, pathname, search } = location;
  if (!hash.startsWith("#pair=")) return undefined;
  history.replaceState(null, "", pathname + search);
  return hash;
}
