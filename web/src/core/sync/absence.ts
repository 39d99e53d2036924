// Notices when the user comes back, and asks the host what happened while they were away.

import { createStore } from "zustand/vanilla";
import type { ConversationDigest, Key } from "../protocol/types";
import { loadVisit, saveVisit } from "../storage/visits";
import { query } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import type { Overview } from "./overview";

/** A page that stays visible counts as left after this long without input. */
const IDLE = 5 * 60_000;
const BEFORE_EVERYTHING = new Date(0).toISOString();

export class Absence {
  /** The conversations with news that the user has neither read nor dismissed. */
  readonly news = createStore<readonly ConversationDigest[]>(() => []);
  private lastInput = 0;
  private asking?: AbortController;
  /** The host has yet to answer since the user came back. */
  private isArriving = false;
  /** The state of the rows in `news` when the host was last asked. */
  private rows = "";

  constructor(
    private readonly host: Key,
    private readonly connection: Connection,
    private readonly overview: Pick<Overview, "state">,
  ) {}

  /** Returns a function that stops it. */
  start(): () => void {
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true, capture: true };
    const noteInput = () => {
      if (Date.now() - this.lastInput > IDLE) this.arrive();
      this.lastInput = Date.now();
    };
    document.addEventListener("visibilitychange", () => this.arrive(), options);
    for (const input of ["pointermove", "pointerdown", "keydown", "wheel"]) addEventListener(input, noteInput, options);
    const unsubscribe = this.overview.state.subscribe(() => {
      this.noteSeen();
      if (this.rows !== this.describeRows()) this.refresh();
    });
    this.arrive();
    return () => {
      listening.abort();
      unsubscribe();
      this.asking?.abort();
    };
  }

  dismiss(): void {
    this.asking?.abort();
    this.asking = undefined;
    this.show([]);
  }

  /** Asks again about the conversations in `news`. What happens while the user is here is no news. */
  refresh(): void {
    if (this.news.getState().length > 0) void this.ask();
  }

  private arrive(): void {
    if (document.hidden) return;
    this.lastInput = Date.now();
    const visit = loadVisit(this.host);
    if (visit) {
      saveVisit(this.host, { ...visit, left: visit.left ?? visit.seen });
      this.isArriving = true;
      void this.ask();
    }
    this.noteSeen();
  }

  /** The list's own times mark how far the user has seen, so this device's clock does not matter. */
  private noteSeen(): void {
    const { conversations } = this.overview.state.getState();
    if (!conversations || document.hidden || Date.now() - this.lastInput > IDLE) return;
    const seen = conversations[0]?.active ?? BEFORE_EVERYTHING;
    const visit = loadVisit(this.host);
    if (!visit || Date.parse(seen) > Date.parse(visit.seen)) saveVisit(this.host, { ...visit, seen });
  }

  private async ask(): Promise<void> {
    this.asking?.abort();
    const { signal } = (this.asking = new AbortController());
    const since = loadVisit(this.host)?.left;
    // Another tab has dismissed the news.
    if (!since) return this.show([]);
    const rows = (this.rows = this.describeRows());
    // A device that may not read is refused, and has no news.
    const digests = await query(this.connection, "chat.digest", { since }, signal).catch(() => []);
    if (signal.aborted) return;
    const shown = this.shown();
    this.show(digests.filter(({ conversation }) => this.isArriving || shown.has(conversation)));
    // A row may have changed between the host's answer and now.
    if (rows !== this.describeRows()) this.refresh();
  }

  private show(news: ConversationDigest[]): void {
    const visit = loadVisit(this.host);
    if (visit && !news.length) saveVisit(this.host, { seen: visit.seen });
    this.isArriving = false;
    this.news.setState(news, true);
  }

  private shown(): Set<string> {
    return new Set(this.news.getState().map(({ conversation }) => conversation));
  }

  private describeRows(): string {
    const shown = this.shown();
    const rows = shown.size ? this.overview.state.getState().conversations?.filter(({ id }) => shown.has(id)) : [];
    return JSON.stringify(rows?.map(({ id, state, unread, active }) => [id, state, unread, active]));
  }
}
