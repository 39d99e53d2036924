// The hosts that this tab is connected to, and one store of their states for the screens that show them all.

import { createStore } from "zustand/vanilla";
import type { Key } from "../protocol/types";
import type { KnownHost, Outgoing } from "../storage/shapes";
import { tab } from "../storage/tab";
import type { ConnectionState } from "../tunnel/connection";
import { watchPageLifecycle } from "../tunnel/pageLifecycle";
import { endsAccess } from "./access";
import type { Host } from "./host";
import type { OverviewState } from "./overview";

export interface HostView extends Pick<ConnectionState, "phase" | "welcome"> {
  host: Host;
  /** The host's name on its hub, or else its own. */
  name: string;
  lists: OverviewState;
  outgoing: Outgoing[];
}

export class OpenHosts {
  /** The hosts to which this browser has access, by name. */
  readonly views = createStore<HostView[]>(() => []);
  private readonly stops = new Map<Host, (() => void)[]>();
  private listedNames = new Map<Key, string | undefined>();
  private stopWatchingPage?: () => void;

  get all(): Host[] {
    return [...this.stops.keys()];
  }

  find(key: Key): Host | undefined {
    return this.all.find((host) => host.key === key);
  }

  /** Starts the host, and connects it unless the tab is disconnected. `stop` is called when it closes. */
  add(host: Host, stop: () => void): void {
    const { connection, overview, outbox } = host;
    const stores = [connection.state, overview.state, outbox.messages];
    const subscriptions = stores.map((store) => store.subscribe(() => this.publish()));
    this.stops.set(host, [stop, ...subscriptions, host.start(), host.absence.start()]);
    this.stopWatchingPage ??= watchPageLifecycle(() => this.all.map((it) => it.connection));
    if (!tab.get("disconnected")) connection.connect();
    this.publish();
  }

  close(hosts: Host[]): void {
    for (const host of hosts) {
      this.stops.get(host)?.forEach((stop) => stop());
      this.stops.delete(host);
    }
    this.publish();
    if (this.stops.size) return;
    this.stopWatchingPage?.();
    this.stopWatchingPage = undefined;
  }

  learnNames(known: KnownHost[]): void {
    this.listedNames = new Map(known.map(({ key, listed }) => [key, listed]));
    this.publish();
  }

  /** Disconnects this tab only. The choice survives a reload, until `reconnect`. */
  disconnect(): void {
    tab.set("disconnected", "yes");
    for (const { connection } of this.all) if (connection.state.getState().phase !== "refused") connection.disconnect();
  }

  reconnect(): void {
    tab.clear("disconnected");
    for (const { connection } of this.all)
      if (connection.state.getState().phase === "disconnected") connection.connect();
  }

  private publish(): void {
    const views = this.all.flatMap((host) => {
      const { phase, welcome, reason } = host.connection.state.getState();
      if (!welcome || (phase === "refused" && endsAccess(reason?.code))) return [];
      const name = this.listedNames.get(host.key) ?? welcome.host;
      const lists = host.overview.state.getState();
      return [{ host, name, phase, welcome, lists, outgoing: host.outbox.messages.getState() }];
    });
    views.sort((a, b) => a.name.localeCompare(b.name) || a.host.key.localeCompare(b.host.key));
    this.views.setState(views, true);
  }
}
