// Keeps one open conversation's records in sync with the host and with the cache.

import { createStore } from "zustand/vanilla";
import type { ConversationId, Part, TranscriptEvent, TurnEnding } from "../protocol/types";
import { byteLength } from "../protocol/utf8";
import type { Cache } from "../storage/cache";
import type { Storage } from "../storage/database";
import { online, query } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { ConnectionLost } from "../tunnel/failure";
import { follow, type Feed } from "../tunnel/feed";
import { MAX_HELD, missing, orderOf, type Entry } from "./entry";
import { MARGIN, nextPage, type Span } from "./paging";
import { Replica } from "./replica";

/** Limits on what stays in memory around the screen, in records and in bytes. */
const MAX_RECORDS = 3_000;
const MAX_BYTES = 16 << 20;
const SAVE_EVERY = 500;
const RETRY_DELAY = 3_000;

export interface TranscriptView {
  loaded: boolean;
  first: number;
  end: number;
  entries: readonly Entry[];
  endings: readonly TurnEnding[];
  /** The error from the last failed page fetch. */
  failure?: unknown;
}

const UNLOADED: TranscriptView = { loaded: false, first: 1, end: 0, entries: [], endings: [], failure: undefined };

export class Transcript {
  readonly view = createStore(() => UNLOADED);
  private replica?: Replica;
  private epoch?: string;
  private feed?: Feed;
  private screen: Span | "end" = "end";
  /** Aborts all fetches for the current replica. */
  private work = new AbortController();
  private fetching?: AbortSignal;
  private saving?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly host: { connection: Connection; cache: Cache; storage: Storage },
    private readonly conversation: ConversationId,
  ) {}

  /** Returns a function that stops it. */
  start(): () => void {
    const { state } = this.host.connection;
    const unsubscribe = state.subscribe(({ welcome }) => {
      if (this.epoch && welcome?.epoch !== this.epoch) this.reset();
    });
    void this.restore();
    return () => {
      unsubscribe();
      if (this.saving) this.save();
      this.feed?.stop();
      this.work.abort();
    };
  }

  /** Sets which orders are on screen. A fetch that is in progress finishes before the next begins. */
  show(screen: Span | "end"): void {
    this.screen = screen;
    if (this.replica) void this.fetchPages();
  }

  /** Fetches the next piece of a truncated text. */
  async fetchMoreText(order: number, part: Part): Promise<void> {
    const { replica, conversation } = this;
    const asked = replica?.at(order);
    if (!replica || !asked) return;
    const params = { conversation, order, part, revision: asked.record.revision, offset: asked.held[part] };
    const { text } = await query(this.host.connection, "transcript.text", params, this.work.signal);
    replica.addText(asked, part, text);
    this.publish();
  }

  /** Fetches a record's whole text at the revision of `asked`. The replica keeps as much of it as fits. */
  async wholeText(asked: Entry): Promise<string> {
    const { replica, conversation } = this;
    const { order, revision, length } = asked.record;
    let { text } = asked.record;
    for (let offset = asked.held.text; offset < length;) {
      if (!this.host.connection.state.getState().link) throw new ConnectionLost("disconnected");
      const params = { conversation, order, part: "text", revision, offset } as const;
      const slice = await query(this.host.connection, "transcript.text", params, this.work.signal);
      if (!slice.text) break;
      replica?.addText({ ...asked, held: { ...asked.held, text: offset } }, "text", slice.text);
      text += slice.text;
      offset += byteLength(slice.text);
    }
    this.publish();
    return text;
  }

  private async restore(): Promise<void> {
    const { cache, storage, connection } = this.host;
    const cached = await cache.loadTranscript(this.conversation).catch(() => storage.report("cache"));
    if (this.work.signal.aborted) return;
    if (cached && cached.epoch === connection.state.getState().welcome?.epoch) {
      const { records, endings, cursor } = cached;
      this.adopt(new Replica({ records, endings, revision: cursor, last: records.at(-1)?.order ?? 0 }));
    }
    await this.fetchPages();
  }

  private adopt(replica: Replica): void {
    this.replica = replica;
    this.epoch = this.host.connection.state.getState().welcome?.epoch;
    this.feed = follow(this.host.connection, {
      method: "transcript.watch",
      params: () => ({ conversation: this.conversation, after: replica.cursor }),
      value: (event) => this.applyEvent(replica, event),
      onWake: true,
    });
    this.publish();
  }

  private applyEvent(replica: Replica, event: TranscriptEvent): void {
    if (event.type === "reset") return this.reset();
    const whole = new Set(event.updates.map(orderOf).filter((order) => !isCutReply(replica.at(order))));
    if (!replica.apply(event)) return this.feed?.reopen();
    this.publish();
    void this.fetchPages();
    // A burst too large for one batch truncates a live reply, so fetch the rest to keep it moving.
    // If that fails, the user can still load the rest on demand.
    for (const order of whole)
      if (order > replica.end - MARGIN) this.fetchRestOfReply(replica, order).catch(() => undefined);
  }

  private async fetchRestOfReply(replica: Replica, order: number): Promise<void> {
    while (this.replica === replica && isCutReply(replica.at(order))) await this.fetchMoreText(order, "text");
  }

  private reset(): void {
    this.feed?.stop();
    this.work.abort();
    this.work = new AbortController();
    this.replica = this.epoch = undefined;
    this.screen = "end";
    this.view.setState(UNLOADED);
    this.host.storage.attempt(this.host.cache.prune((id) => id !== this.conversation));
    void this.fetchPages();
  }

  /** Fetches one page at a time, until the screen has what it needs. */
  private async fetchPages(): Promise<void> {
    const { signal } = this.work;
    if (this.fetching === signal || signal.aborted) return;
    this.fetching = signal;
    const wanted = () => (this.replica ? nextPage(this.replica, this.span(this.replica)) : {});
    while (wanted()) {
      try {
        await online(this.host.connection, signal);
        const params = { conversation: this.conversation, ...wanted() };
        const page = await query(this.host.connection, "transcript.page", params, signal);
        signal.throwIfAborted();
        if (this.replica) this.replica.addPage(page);
        else this.adopt(new Replica(page));
        this.publish();
      } catch (failure) {
        if (this.work.signal !== signal || this.work.signal.aborted) return;
        this.view.setState({ failure });
        await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
      }
    }
    if (this.fetching === signal) this.fetching = undefined;
  }

  private span({ end }: Replica): Span {
    return this.screen === "end" ? { from: end, to: end } : this.screen;
  }

  private publish(): void {
    if (!this.replica) return;
    const { from, to } = this.span(this.replica);
    this.replica.trim(from - MARGIN, to + MARGIN, MAX_RECORDS, MAX_BYTES);
    const { first, end, entries } = this.replica;
    const endings = [...this.replica.endings.values()];
    this.view.setState({ loaded: true, first, end, entries: [...entries], endings, failure: undefined });
    this.saving ??= setTimeout(() => this.save(), SAVE_EVERY);
  }

  /** Caches the records only if they reach the transcript's end, because a conversation opens at its end. */
  private save(): void {
    clearTimeout(this.saving);
    this.saving = undefined;
    const { replica, epoch } = this;
    if (!replica || !epoch || replica.last !== replica.end) return;
    const records = replica.entries.map(({ record }) => record);
    const endings = [...replica.endings.values()];
    this.host.storage.attempt(
      this.host.cache.saveTranscript(this.conversation, { epoch, cursor: replica.cursor, records, endings }),
    );
  }
}

function isCutReply(entry?: Entry): boolean {
  return entry?.record.kind === "agent" && missing(entry, "text") > 0 && entry.held.text < MAX_HELD;
}
