// One open file: what the host has of it, what has been typed since, and saving the one over the other.

import { createStore } from "zustand/vanilla";
import type { FileContent, Key, WorkspaceId } from "../protocol/types";
import { change, query } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { isRefusal } from "../tunnel/failure";
import type { Edits } from "./edits";

/** A longer file is too dear to fetch again on a guess. A save still finds out that it has changed. */
const MAX_REFRESHED = 256 << 10;

export type OnHost = FileContent | { kind: "gone" };

export class OpenFile {
  readonly state = createStore<{ onHost?: OnHost; error?: unknown; saving: boolean }>(() => ({ saving: false }));
  private reading?: AbortController;

  constructor(
    private readonly connection: Connection,
    private readonly edits: Edits,
    private readonly at: { workspace: WorkspaceId; path: string },
  ) {}

  refresh(): void {
    const { onHost, saving } = this.state.getState();
    if (saving || (onHost?.kind === "text" && onHost.text.length > MAX_REFRESHED)) return;
    void this.read();
  }

  close(): void {
    this.reading?.abort();
  }

  type(text: string): void {
    const { onHost, saving } = this.state.getState();
    const known = onHost?.kind === "text" ? onHost : undefined;
    const sha256 = this.edits.get(this.at.path)?.sha256 ?? known?.sha256;
    if (text === known?.text && !saving) this.edits.drop(this.at.path);
    else if (sha256) this.edits.put({ path: this.at.path, text, sha256 });
  }

  /** False if the host's file is no longer the one that was edited, or the one given to be replaced. */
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
      // A host that restarts forgets that it made this very save.
      const landed = onHost.kind === "text" && onHost.text === text;
      if (landed) this.saved(text, onHost.sha256);
      return landed;
    } finally {
      this.state.setState({ saving: false });
    }
  }

  /** Puts a file that is gone back, with the unsaved text. */
  async recreate(): Promise<boolean> {
    await change(this.connection, "file.create", this.at);
    const onHost = await this.read();
    return onHost?.kind === "text" && !onHost.text && this.save(onHost.sha256);
  }

  /** Whatever was typed while the save travelled stays unsaved, on top of the new version. */
  private saved(text: string, sha256: Key): void {
    this.state.setState({ onHost: { kind: "text", text, sha256 } });
    const edit = this.edits.get(this.at.path);
    if (edit && edit.text !== text) this.edits.put({ ...edit, sha256 });
    else this.edits.drop(this.at.path);
  }

  private async read(): Promise<OnHost | undefined> {
    this.reading?.abort();
    const { signal } = (this.reading = new AbortController());
    try {
      const onHost = await query(this.connection, "file.read", this.at, signal).catch((error: unknown) => {
        if (isRefusal(error, "not_found")) return { kind: "gone" } as const;
        throw error;
      });
      this.state.setState({ onHost, error: undefined });
      if (onHost.kind === "text" && onHost.text === this.edits.get(this.at.path)?.text) this.edits.drop(this.at.path);
      return onHost;
    } catch (error) {
      if (!signal.aborted) this.state.setState({ error });
      return undefined;
    }
  }
}
