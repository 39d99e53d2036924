// Parses and builds routes. They live in the URL fragment, so each tab has its own and any path prefix works.

import type { ConversationId, Key, WorkspaceId } from "../protocol/types";
import { splitHost, withHost } from "./routeHost";

const PAGES = ["inbox", "schedules", "new-schedule", "host", "devices", "machines", "account"] as const;
export const TOOLS = ["terminal", "files", "changes", "browser"] as const;

export type Tool = (typeof TOOLS)[number];

/** Without `host`, a route is on the open host. */
export type Route = Place & { host?: Key };

type Place =
  | { page: "home" | (typeof PAGES)[number] }
  /** `folder` is a path that `daymark open` offers as the workspace. */
  | { page: "new"; folder?: string }
  /** `query` is the search whose words are marked in the record at `order`. */
  | { page: "conversation"; id: ConversationId; order?: number; query?: string; tool?: Tool }
  | { page: "workspace"; id: WorkspaceId; tool?: Tool }
  /** `filters` is a query string. */
  | { page: "timeline"; stream?: string; at?: number; filters?: string }
  | { page: "inspector"; actor?: string };

/** Used in place of a stream or an actor to mean the whole log, or all actors. */
export const EVERYTHING = "all";

const address = (...parts: (string | number | undefined)[]) => `#/${parts.filter(Boolean).join("/")}`;

export const href = (route: Route) => withHost(fragmentOf(route), route.host);

function fragmentOf(route: Place): string {
  if (route.page === "conversation") {
    const { id, order, tool, query } = route;
    return address("c", id, order, tool) + (query ? `?${String(new URLSearchParams({ q: query }))}` : "");
  }
  if (route.page === "workspace") return address("w", route.id, route.tool);
  if (route.page === "new" && route.folder) return `#/new?${String(new URLSearchParams({ folder: route.folder }))}`;
  if (route.page === "inspector") return address(route.page, route.actor);
  if (route.page === "timeline") {
    const { page, at, stream = at ? EVERYTHING : undefined, filters } = route;
    return address(page, stream, at) + (filters ? `?${filters}` : "");
  }
  return route.page === "home" ? address() : address(route.page);
}

/** Identifies a route's page, ignoring the open tool and what the Timeline or the Inspector shows. */
export function pageOf(route: Route): string {
  if (route.page === "timeline" || route.page === "inspector") return route.page;
  return href("tool" in route ? { ...route, tool: undefined } : route);
}

export function parseRoute(hash: string): Route {
  const { host, fragment } = splitHost(hash);
  return { ...parsePlace(fragment), ...(host && { host }) };
}

function parsePlace(hash: string): Place {
  const start = /^#\/new(\?.*)?$/.exec(hash);
  if (start) return { page: "new", folder: new URLSearchParams(start[1]).get("folder") ?? undefined };
  const [, page, stream, at, filters] =
    /^#\/(timeline|inspector)(?:\/([a-z]+(?:\/[0-9a-f-]{36})?))?(?:\/(\d+))?(?:\?(.*))?$/.exec(hash) ?? [];
  if (page === "timeline") return { page, stream, at: Number(at) || undefined, filters };
  if (page === "inspector") return { page, actor: stream };
  const [, kind, id, order, name, search] =
    /^#\/([cw])\/([0-9a-f-]{36})(?:\/(\d+))?(?:\/([a-z]+))?(\?.*)?$/.exec(hash) ?? [];
  const tool = TOOLS.find((it) => it === name);
  if (id && kind === "w") return { page: "workspace", id, tool };
  const query = new URLSearchParams(search).get("q") ?? undefined;
  if (id) return { page: "conversation", id, order: Number(order) || undefined, query, tool };
  return { page: PAGES.find((page) => hash === `#/${page}`) ?? "home" };
}

/** Navigates without leaving a history entry, so that Back skips the current page. */
export const replaceRoute = (route: Route) => location.replace(href(route));

/** Like `replaceRoute`, but notifies listeners synchronously. */
export function replaceRouteNow(route: Route): void {
  history.replaceState(null, "", href(route));
  dispatchEvent(new Event("hashchange"));
}

/** Returns the URL's invitation. It is a secret, so this removes it from the address bar and the history. */
export function takeInvitation(): string | undefined {
  const { hash, pathname, search } = location;
  if (!hash.startsWith("#pair=")) return undefined;
  const folder = new URLSearchParams(hash.slice(1)).get("folder");
  history.replaceState(null, "", pathname + search + (folder ? fragmentOf({ page: "new", folder }) : ""));
  return hash;
}

/** Returns the host that a `machineHref` link names, and leaves only the route in the URL. */
export function takeMachine(): Key | undefined {
  const [, host, route = "/"] = /^#machine=([0-9a-f]{64})(\/.*)?$/.exec(location.hash) ?? [];
  if (host) history.replaceState(null, "", `#${route}`);
  return host;
}
