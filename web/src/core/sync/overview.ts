// The lists that every screen uses: a host's conversations, open asks, workspaces and agents.

import { createStore } from "zustand/vanilla";
import type { Agent, ConversationId, ListUpdate, PendingAsk, Summary, Workspace } from "../protocol/types";
import type { Cache } from "../storage/cache";
import type { Storage } from "../storage/database";
import { call } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { follow } from "../tunnel/feed";

const SAVE_EVERY = 500;
/** Beyond this limit, the least recently active conversations are dropped. */
const MAX_CONVERSATIONS = 20_000;

/** A field is `undefined` until it has been loaded from the host or the cache. */
interface OverviewState {
  /** The most recently active first. */
  conversations?: Summary[];
  asks?: PendingAsk[];
  workspaces?: Workspace[];
  agents?: Agent[];
}

const hasQueue = (summary?: Summary) => summary !== undefined && summary.queued + summary.blocked > 0;

export class Overview {
  readonly state = createStore<OverviewState>(() => ({}));
  private readonly summaries = new Map<ConversationId, Summary>();
  private synced = false;
  private saving?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly storage: Storage,
    private readonly connection: Connection,
    private readonly cache: Cache,
  ) {}

  async restore(): Promise<void> {
    const cached = await this.cache.loadLists();
    if (!cached || cached.epoch !== this.epoch) return;
    const { conversations, workspaces, agents } = cached;
    this.state.setState({ conversations, workspaces, agents });
  }

  /** Returns a function that stops it. */
  start(): () => void {
    const { connection } = this;
    const params = () => ({});
    const stops = [
      connection.state.subscribe((now, before) => {
        if (now.welcome?.epoch !== before.welcome?.epoch) this.state.setState({}, true);
        if (now.link !== before.link) void this.findAgents();
        if (now.reason !== before.reason && now.reason?.code === "revoked") this.clearLists();
      }),
      follow(connection, { method: "workspace.watch", params, value: (workspaces) => this.set({ workspaces }) }).stop,
      follow(connection, {
        method: "chat.list",
        params,
        value: (it) => this.applyListUpdate(it),
        refused: () => this.clearLists(),
      }).stop,
      follow(connection, { method: "ask.watch", params, value: (asks) => this.state.setState({ asks }), onWake: true })
        .stop,
    ];
    return () => stops.forEach((stop) => stop());
  }

  /** Fetches the list of agents. If the link is lost first, the next link fetches it again. */
  async findAgents(): Promise<void> {
    const { link, welcome } = this.connection.state.getState();
    if (!link || !welcome?.capabilities.includes("agent.list")) return;
    const agents = await call(link, { method: "agent.list", params: {} }).catch(() => undefined);
    if (agents) this.set({ agents });
  }

  private get epoch(): string {
    return this.connection.state.getState().welcome?.epoch ?? "";
  }

  /** Clears the conversations and asks, because a device that may no longer read must keep no copy. */
  private clearLists(): void {
    this.applyListUpdate({ reset: true, put: [], removed: [], synced: true });
    this.state.setState({ asks: [] });
  }

  /** After a reset, the old list stays on screen until the new one is complete. */
  private applyListUpdate({ reset, put, removed, synced }: ListUpdate): void {
    if (reset) this.summaries.clear();
    for (const summary of put) this.summaries.set(summary.id, summary);
    for (const id of removed) this.summaries.delete(id);
    this.synced = synced || (this.synced && !reset);
    if (!this.synced) return;
    const conversations = [...this.summaries.values()].sort((a, b) => Date.parse(b.active) - Date.parse(a.active));
    for (const { id } of conversations.splice(MAX_CONVERSATIONS)) this.summaries.delete(id);
    this.set({ conversations });
  }

  private set(part: OverviewState): void {
    this.state.setState(part);
    this.saving ??= setTimeout(() => this.storage.attempt(this.save()), SAVE_EVERY);
  }

  private async save(): Promise<void> {
    this.saving = undefined;
    const { conversations, workspaces = [], agents = [] } = this.state.getState();
    if (!conversations) return;
    await this.cache.saveLists({ epoch: this.epoch, conversations, workspaces, agents });
    if (!this.synced) return;
    await this.cache.prune((id, epoch) => epoch === this.epoch && this.summaries.has(id));
    await this.cache.pruneQueues((id) => hasQueue(this.summaries.get(id)));
  }
}
