// Fetches a folder's entries a page at a time as the user scrolls.

import { createStore } from "zustand/vanilla";
import type { FileEntry, WorkspaceId } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";

/** Entries beyond this many are found by searching for their name. */
export const MAX_ENTRIES = 200_000;
/** A longer list is expensive to fetch, so it is refreshed only when it is known to be stale. */
const MAX_REFRESHED = 2_000;

interface Listed {
  entries?: FileEntry[];
  next?: string | null;
  total: number;
  /** The folder's version at the last poll that led to a fetch. */
  version?: string | null;
  error?: unknown;
}

export class Folder {
  readonly state = createStore<Listed>(() => ({ total: 0 }));
  private fetching?: AbortController;
  private polling?: AbortController;
  /** The number of entries that were listed when the user last asked for more. */
  private wantedAfter?: number;

  constructor(
    private readonly connection: Connection,
    private readonly at: { workspace: WorkspaceId; path: string },
  ) {}

  /** Fetches as many entries as were loaded before, so that the list keeps its scroll position. */
  refresh(knownStale: boolean): void {
    const count = this.state.getState().entries?.length ?? 0;
    if (knownStale || count <= MAX_REFRESHED) void this.fetch([], null, count);
  }

  /** Detects entries that others have added or removed, such as an upload from another device. */
  async poll(): Promise<void> {
    if (this.polling) return;
    const { signal } = (this.polling = new AbortController());
    const now = await query(this.connection, "file.stat", this.at, signal).catch(() => undefined);
    this.polling = undefined;
    const version = now?.version ?? now?.modified;
    if (signal.aborted || version === this.state.getState().version || this.fetching) return;
    this.state.setState({ version });
    this.refresh(false);
  }

  more(): void {
    const { entries, next } = this.state.getState();
    if (!entries || !next || entries.length >= MAX_ENTRIES) return;
    this.wantedAfter = entries.length;
    if (!this.fetching) void this.fetch(entries, next, 0);
  }

  close(): void {
    this.polling?.abort();
    this.fetching?.abort();
  }

  private async fetch(entries: FileEntry[], after: string | null, atLeast: number): Promise<void> {
    this.fetching?.abort();
    const { signal } = (this.fetching = new AbortController());
    let listed: Partial<Listed>;
    try {
      do {
        const page = await query(this.connection, "file.list", { ...this.at, after }, signal);
        entries = entries.concat(page.entries);
        after = page.next;
        listed = { ...page, entries, error: undefined };
        // A refresh also brings the page that the user asked for while it ran, or that it interrupted.
      } while (after && entries.length < Math.max(atLeast, (this.wantedAfter ?? 0) + 1));
    } catch (error) {
      listed = { entries: undefined, error };
    }
    if (signal.aborted) return;
    this.fetching = undefined;
    this.wantedAfter = undefined;
    this.state.setState(listed);
  }
}
