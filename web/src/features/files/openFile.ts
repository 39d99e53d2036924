// Tracks one open file: its content on the host, its unsaved edits, and saving them.

import { createStore } from "zustand/vanilla";
import type { FileContent, Key, WorkspaceId } from "../../core/protocol/types";
import { change, query } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isRefusal } from "../../core/tunnel/failure";
import type { Edits } from "./edits";

/** Polling fetches a larger file only once it has stopped changing. Until then it is shown as outdated. */
const MAX_AUTO_RELOAD = 256 << 10;

export type OnHost = FileContent | { kind: "gone" };
export type HostText = Extract<FileContent, { kind: "text" }>;

interface State {
  onHost?: OnHost;
  /** The host's version of the file just before `onHost` was read. */
  version?: string | null;
  /** A later version on the host, which has not been read yet. */
  newer?: string | null;
  error?: unknown;
  saving: boolean;
}

export class OpenFile {
  readonly state = createStore<State>(() => ({ saving: false }));
  private reading?: AbortController;

  constructor(
    private readonly connection: Connection,
    private readonly edits: Edits,
    private readonly at: { workspace: WorkspaceId; path: string },
  ) {}

  /** Reads the file if it has changed. */
  refresh(): void {
    const { saving, version } = this.state.getState();
    // Some file systems' timestamps are too coarse to distinguish two writes, so always reread a small file.
    if (!saving) void this.read((now) => now.version !== version || now.size <= MAX_AUTO_RELOAD);
  }

  poll(): void {
    const { saving, version, newer } = this.state.getState();
    if (saving || this.reading) return;
    void this.read((now) => now.version !== version && (now.size <= MAX_AUTO_RELOAD || now.version === newer));
  }

  close(): void {
    this.reading?.abort();
  }

  type(text: string): void {
    const { path } = this.at;
    const { onHost, saving } = this.state.getState();
    const known = onHost?.kind === "text" ? onHost : undefined;
    const origin = this.edits.get(path) ?? (known && { sha256: known.sha256, base: known.text });
    if (text === known?.text && !saving) this.edits.drop(path);
    else if (origin) this.edits.put({ ...origin, path, text });
  }

  /** Makes `text` the unsaved text, as if it had been typed into that version. */
  rebase(text: string, onto: HostText): void {
    const { path } = this.at;
    if (text === onto.text) this.edits.drop(path);
    else this.edits.put({ path, text, sha256: onto.sha256, base: onto.text });
  }

  /**
   * Returns false on a conflict: the host's file no longer matches the edited version, or `replacing` if
   * given.
   */
  async save(replacing?: Key): Promise<boolean> {
    const edit = this.edits.get(this.at.path);
    if (!edit || this.state.getState().saving) return true;
    const { text } = edit;
    this.reading?.abort();
    this.state.setState({ saving: true });
    try {
      const params = { ...this.at, text, sha256: replacing ?? edit.sha256 };
      const { sha256 } = await change(this.connection, "file.save", params);
      this.saved(text, sha256);
      return true;
    } catch (error) {
      if (!isRefusal(error, "changed", "not_found")) throw error;
      const onHost = await this.read();
      if (!onHost) throw error;
      // A retried save can conflict with itself, because a restarted host forgets that it already applied it.
      const alreadySaved = onHost.kind === "text" && onHost.text === text;
      if (alreadySaved) this.saved(text, onHost.sha256);
      return alreadySaved;
    } finally {
      this.state.setState({ saving: false });
    }
  }

  /** Recreates a deleted file from the unsaved text. Returns false if another file now has its path. */
  async recreate(): Promise<boolean> {
    try {
      await this.saveAs(this.at.path);
      return true;
    } catch (error) {
      if (!isRefusal(error, "exists")) throw error;
      return false;
    } finally {
      await this.read();
    }
  }

  /** Saves the unsaved text as a new file. */
  async saveAs(path: string): Promise<void> {
    const { workspace, path: like } = this.at;
    const text = this.edits.get(like)?.text;
    if (text === undefined) return;
    await change(this.connection, "file.create", { workspace, path, text, like });
    this.edits.markSaved(like, text);
  }

  /** Text typed while the save was in flight stays unsaved, based on the new version. */
  private saved(text: string, sha256: Key): void {
    const onHost = { kind: "text", text, sha256 } as const;
    this.state.setState({ onHost, newer: undefined, error: undefined });
    this.edits.markSaved(this.at.path, text);
    const edit = this.edits.get(this.at.path);
    if (edit) this.rebase(edit.text, onHost);
  }

  /** Returns the host's content, or `undefined` if reading failed or `wanted` returned false. */
  private async read(wanted?: (now: { version: string | null; size: number }) => boolean) {
    this.reading?.abort();
    const reading = (this.reading = new AbortController());
    const { signal } = reading;
    try {
      const now = await query(this.connection, "file.stat", this.at, signal);
      // A host of an earlier release gives no version.
      const version = now.version ?? now.modified;
      if (wanted && !wanted({ ...now, version })) {
        const newer = version === this.state.getState().version ? undefined : version;
        this.state.setState({ newer, error: undefined });
        return undefined;
      }
      return this.show(await query(this.connection, "file.read", this.at, signal), version);
    } catch (error) {
      if (isRefusal(error, "not_found")) return this.show({ kind: "gone" });
      // `changed` means that the file was being written during the read. The next poll reads it again.
      if (!signal.aborted && !isRefusal(error, "changed")) this.state.setState({ error });
      return undefined;
    } finally {
      if (this.reading === reading) this.reading = undefined;
    }
  }

  private show(onHost: OnHost, version?: string | null): OnHost {
    this.state.setState({ onHost, version, newer: undefined, error: undefined });
    if (onHost.kind === "text") this.edits.markSaved(this.at.path, onHost.text);
    return onHost;
  }
}
