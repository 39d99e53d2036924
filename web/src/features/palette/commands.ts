// What the command palette offers: pages, conversations and workspaces, on every host.

import { can } from "../host/allHosts";
import { workspaceName } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Route, Tool } from "../../core/navigation/route";
import type { HostView } from "../../core/sync/openHosts";
import { onHub } from "../hub/served";
import { merge } from "../list/merged";
import { needsUser, signalOf, titleOf, type Signal } from "../list/status";
import { hasWords, wordsOf } from "../search/words";
import { KEYS } from "./keys";

/** The most conversations, and the most workspaces, that are listed at once. */
const MAX_MATCHES = 20;

export interface Command {
  label: string;
  route: Route;
  hint?: string;
  keys?: string;
  signal?: Signal;
}

/** The conversation that needs the user, `step` places from the open one in the list's order. */
export function neighbour(views: HostView[], route: Route, step: 1 | -1): Route | undefined {
  const { conversations, viewOf } = merge(views, needsUser);
  const at = conversations.findIndex(({ id }) => route.page === "conversation" && id === route.id);
  const found = conversations.at(at < 0 ? Math.min(step, 0) : (at + step) % conversations.length);
  if (!found || found === conversations[at]) return undefined;
  return { page: "conversation", id: found.id, host: viewOf?.(found)?.host.key };
}

function pages(views: HostView[], open: HostView, route: Route, tools: Tool[]): Command[] {
  const next = neighbour(views, route, 1);
  const previous = neighbour(views, route, -1);
  const hasTools = route.page === "conversation" || route.page === "workspace";
  const stream = route.page === "conversation" ? `conversation/${route.id}` : undefined;
  const all: (Command | false | undefined)[] = [
    next && { label: t("palette.next"), route: next, keys: KEYS.next },
    previous && { label: t("palette.previous"), route: previous, keys: KEYS.previous },
    can(open, "chat.new", "agent") && { label: t("start.title"), route: { page: "new" } },
    { label: t("inbox.title"), route: { page: "inbox" } },
    ...tools.map((tool) => hasTools && { label: t(`tools.${tool}`), route: { ...route, tool } }),
    can(open, "schedule.watch", "read") && { label: t("schedules.title"), route: { page: "schedules" } },
    { label: t("host.title"), route: { page: "host" } },
    can(open, "device.watch", "admin") && { label: t("devices.title"), route: { page: "devices" } },
    onHub && { label: t("machines.title"), route: { page: "machines" } },
    can(open, "log.streams", "admin") && { label: t("timeline.title"), route: { page: "timeline", stream } },
    can(open, "actor.watch", "admin") && { label: t("inspector.title"), route: { page: "inspector", actor: stream } },
  ];
  return all.flatMap((command) => command || []);
}

export function findCommands(query: string, views: HostView[], open: HostView, route: Route, tools: Tool[]): Command[] {
  const words = wordsOf(query);
  const matches = ({ label, hint = "" }: Command) => hasWords(`${label} ${hint}`, words);
  const machineOf = ({ name }: HostView) => (views.length > 1 ? name : undefined);

  const { conversations, viewOf } = merge(views);
  const found: Command[] = [];
  for (const summary of conversations) {
    const view = viewOf?.(summary) ?? open;
    const workspace = view.lists.workspaces?.find(({ id }) => id === summary.workspace);
    const command: Command = {
      label: titleOf(summary),
      hint: [machineOf(view), workspace?.name].filter(Boolean).join(" · "),
      signal: signalOf(summary),
      route: { page: "conversation", id: summary.id, host: view.host.key },
    };
    if (matches(command) && found.push(command) === MAX_MATCHES) break;
  }

  const workspaces = views.flatMap((view) =>
    (view.lists.workspaces ?? []).map((it): Command => {
      const hint = [machineOf(view), t("tools.workspace")].filter(Boolean).join(" · ");
      return { label: workspaceName(it), hint, route: { page: "workspace", id: it.id, host: view.host.key } };
    }),
  );
  return [
    ...pages(views, open, route, tools).filter(matches),
    ...found,
    ...workspaces.filter(matches).slice(0, MAX_MATCHES),
  ];
}
