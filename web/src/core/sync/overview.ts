// The lists that every screen uses: a host's conversations, open asks, workspaces and agents.

import { createStore } from "zustand/vanilla";
import type { Agent, ConversationId, ListUpdate, PendingAsk, Summary, Workspace } from "../protocol/types";
import type { Cache } from "../storage/cache";
import type { Storage } from "../storage/database";
import { call, stream } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { follow } from "../tunnel/feed";
import type { Link } from "../tunnel/link";

const SAVE_EVERY = 500;
/** The list is saved whole, so a long one is saved less often: each row adds this many milliseconds. */
const SAVE_DELAY_PER_ROW = 0.2;
/** Beyond this limit, the least recently active conversations are dropped. */
const MAX_CONVERSATIONS = 20_000;

/** A field is `undefined` until it has been loaded from the host or the cache. */
export interface OverviewState {
  /** The most recently active first. */
  conversations?: Summary[];
  /** True while older conversations are still to come. */
  partial?: boolean;
  asks?: PendingAsk[];
  workspaces?: Workspace[];
  agents?: Agent[];
}

const hasQueue = (summary?: Summary) => summary !== undefined && summary.queued + summary.blocked > 0;

export class Overview {
  readonly state = createStore<OverviewState>(() => ({}));
  private readonly summaries = new Map<ConversationId, Summary>();
  /** The rows from before a reset that have not been sent again. They stay on screen until the list is complete. */
  private readonly outdated = new Map<ConversationId, Summary>();
  /** Where `summaries` stands in the host's feed. */
  private cursor?: string;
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
    const { conversations, partial, workspaces, agents } = cached;
    for (const summary of conversations) this.summaries.set(summary.id, summary);
    this.cursor = cached.cursor;
    this.state.setState({ conversations, partial, workspaces, agents });
  }

  /** Returns a function that stops it. */
  start(): () => void {
    const { connection } = this;
    const params = () => ({});
    const stops = [
      connection.state.subscribe((now, before) => {
        if (now.welcome?.epoch !== before.welcome?.epoch) this.forget();
        if (now.link !== before.link) void this.findAgents();
        if (now.reason !== before.reason && now.reason?.code === "revoked") this.clearLists();
      }),
      follow(connection, { method: "workspace.watch", params, value: (workspaces) => this.set({ workspaces }) }).stop,
      follow(connection, {
        method: "chat.list",
        params: () => ({ after: this.cursor }),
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

  /** Asks the host if the conversation's row may be still to come. */
  async workspaceOf(conversation: ConversationId, link: Link): Promise<string | undefined> {
    const { conversations, partial } = this.state.getState();
    let workspace = conversations?.find(({ id }) => id === conversation)?.workspace;
    if (workspace || !partial) return workspace;
    const answered = new AbortController();
    const take = (state: Summary) => {
      workspace = state.workspace;
      answered.abort();
    };
    await stream(link, { method: "chat.watch", params: { conversation } }, take, answered.signal).catch(
      () => undefined,
    );
    return workspace;
  }

  private get epoch(): string {
    return this.connection.state.getState().welcome?.epoch ?? "";
  }

  private forget(): void {
    this.summaries.clear();
    this.outdated.clear();
    this.cursor = undefined;
    this.synced = false;
    this.state.setState({}, true);
  }

  /** Clears the conversations and asks, because a device that may no longer read must keep no copy. */
  private clearLists(): void {
    this.applyListUpdate({ reset: true, put: [], removed: [], synced: true });
    this.state.setState({ asks: [] });
  }

  private applyListUpdate({
    reset,
    put,
    removed,
    synced,
    cursor,
  }: Omit<ListUpdate, "cursor"> & { cursor?: string }): void {
    const { summaries, outdated } = this;
    const unchanged = !reset && !put.length && !removed.length && this.synced;
    this.cursor = cursor;
    if (unchanged) return;
    if (reset) {
      for (const [id, summary] of summaries) outdated.set(id, summary);
      summaries.clear();
    }
    for (const summary of put) summaries.set(summary.id, summary);
    for (const id of removed) summaries.delete(id);
    for (const id of [...put.map(({ id }) => id), ...removed]) outdated.delete(id);
    if (synced) outdated.clear();
    this.synced = synced;
    const conversations = [...summaries.values(), ...outdated.values()]
      .map((summary) => ({ summary, active: Date.parse(summary.active) }))
      .sort((a, b) => b.active - a.active)
      .map(({ summary }) => summary);
    for (const { id } of conversations.splice(MAX_CONVERSATIONS))
      for (const rows of [summaries, outdated]) rows.delete(id);
    this.set({ conversations, partial: !synced });
  }

  private set(part: OverviewState): void {
    this.state.setState(part);
    const delay = Math.max(SAVE_EVERY, this.summaries.size * SAVE_DELAY_PER_ROW);
    this.saving ??= setTimeout(() => this.storage.attempt(this.save()), delay);
  }

  private async save(): Promise<void> {
    this.saving = undefined;
    const { conversations, partial, workspaces = [], agents = [] } = this.state.getState();
    if (!conversations) return;
    // No cursor describes a list that still has outdated rows.
    const cursor = this.outdated.size ? undefined : this.cursor;
    await this.cache.saveLists({ epoch: this.epoch, conversations, cursor, partial, workspaces, agents });
    if (!this.synced) return;
    await this.cache.prune((id, epoch) => epoch === this.epoch && this.summaries.has(id));
    await this.cache.pruneQueues((id) => hasQueue(this.summaries.get(id)));
  }
}
