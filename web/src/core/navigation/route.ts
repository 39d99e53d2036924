// Routes live in the address's fragment, so that each tab has its own and any path prefix works.

import type { ConversationId, Key, WorkspaceId } from "../protocol/types";

const PAGES = ["inbox", "new", "host", "devices", "machines", "account"] as const;
export const TOOLS = ["terminal", "files", "changes", "browser"] as const;

export type Tool = (typeof TOOLS)[number];

export type Route =
  | { page: "home" | (typeof PAGES)[number] }
  | { page: "conversation"; id: ConversationId; order?: number; tool?: Tool }
  | { page: "workspace"; id: WorkspaceId; tool?: Tool }
  /** `filters` is a query string. */
  | { page: "timeline"; stream?: string; at?: number; filters?: string }
  | { page: "inspector"; actor?: string };

/** In the place of a stream or an actor: the whole log, or all the actors. */
export const EVERYTHING = "all";

const address = (...parts: (string | number | undefined)[]) => `#/${parts.filter(Boolean).join("/")}`;

export function href(route: Route): string {
  if (route.page === "conversation") return address("c", route.id, route.order, route.tool);
  if (route.page === "workspace") return address("w", route.id, route.tool);
  if (route.page === "inspector") return address(route.page, route.actor);
  if (route.page === "timeline") {
    const { page, at, stream = at ? EVERYTHING : undefined, filters } = route;
    return address(page, stream, at) + (filters ? `?${filters}` : "");
  }
  return route.page === "home" ? address() : address(route.page);
}

/** The same for routes that differ only in their tool, or in what the Timeline or the Inspector shows. */
export function pageOf(route: Route): string {
  if (route.page === "timeline" || route.page === "inspector") return route.page;
  return href("tool" in route ? { ...route, tool: undefined } : route);
}

export function parseRoute(hash: string): Route {
  const [, page, stream, at, filters] =
    /^#\/(timeline|inspector)(?:\/([a-z]+(?:\/[0-9a-f-]{36})?))?(?:\/(\d+))?(?:\?(.*))?$/.exec(hash) ?? [];
  if (page === "timeline") return { page, stream, at: Number(at) || undefined, filters };
  if (page === "inspector") return { page, actor: stream };
  const [, kind, id, order, name] = /^#\/([cw])\/([0-9a-f-]{36})(?:\/(\d+))?(?:\/([a-z]+))?$/.exec(hash) ?? [];
  const tool = TOOLS.find((it) => it === name);
  if (id && kind === "w") return { page: "workspace", id, tool };
  if (id) return { page: "conversation", id, order: Number(order) || undefined, tool };
  return { page: PAGES.find((page) => hash === `#/${page}`) ?? "home" };
}

/** Leaves no history entry for the page that was left, which has done its job. */
export const moveOn = (route: Route) => location.replace(href(route));

/** As `moveOn`, but in force before it returns. */
export function rewrite(route: Route): void {
  history.replaceState(null, "", href(route));
  dispatchEvent(new Event("hashchange"));
}

/** An invitation is a secret, so it leaves the address bar and the tab's history at once. */
export function takeInvitation(): string | undefined {
  const { hash, pathname, search } = location;
  if (!hash.startsWith("#pair=")) return undefined;
  history.replaceState(null, "", pathname + search);
  return hash;
}

/** The host that a `machineHref` names. The route within that host stays in the address. */
export function takeMachine(): Key | undefined {
  const [, host, route = "/"] = /^#machine=([0-9a-f]{64})(\/.*)?$/.exec(location.hash) ?? [];
  if (host) history.replaceState(null, "", `#${route}`);
  return host;
}
