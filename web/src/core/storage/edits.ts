// Stores edits to files that the user has not yet saved to the host.

import * as v from "valibot";
import type { Key, WorkspaceId } from "../protocol/types";
import { under, type Storage } from "./database";
import { key } from "./shapes";

const shape = v.object({
  path: v.string(),
  text: v.string(),
  /** The digest and the text of the file when editing began. Earlier versions stored no `base`. */
  sha256: key,
  base: v.optional(v.string()),
  /** The tab that stored it, and when. A tab writes only its own records. Earlier versions stored neither. */
  writer: v.optional(v.string()),
  time: v.optional(v.number()),
});
export type StoredEdit = v.InferOutput<typeof shape>;
export type Edit = Omit<StoredEdit, "writer" | "time">;

/** The files of a workspace that have unsaved text in any tab of this browser, open or closed. */
export async function unsavedPaths(storage: Storage, host: Key, workspace: WorkspaceId): Promise<string[]> {
  const edits = await new EditRecords(storage, host, workspace).load();
  return [...new Set(edits.map(({ path }) => path))];
}

/** Removes all of a workspace's unsaved text. */
export async function dropEdits({ database }: Storage, host: Key, workspace: WorkspaceId): Promise<void> {
  await database.delete("edits", under(host, workspace));
}

export class EditRecords {
  constructor(
    private readonly storage: Storage,
    private readonly host: Key,
    private readonly workspace: WorkspaceId,
  ) {}

  /** Loads the edits of one file or, without `path`, of the whole workspace. */
  async load(path?: string): Promise<StoredEdit[]> {
    const range = under(this.host, this.workspace, ...(path === undefined ? [] : [path]));
    const saved = await this.storage.database.getAll("edits", range);
    return saved.filter((edit) => this.storage.readable(shape, edit, "edit"));
  }

  put(edit: StoredEdit): Promise<void> {
    return this.write(this.key(edit.path, edit.writer), edit);
  }

  remove(path: string, writer: string): Promise<void> {
    return this.write(this.key(path, writer));
  }

  /** Removes another tab's record, unless that tab has changed the text since `load`. */
  async removeUnlessChanged({ path, writer, text }: StoredEdit): Promise<void> {
    const { store, done } = await this.storage.database.transaction("edits", "readwrite");
    const at = this.key(path, writer);
    const remove = async () => {
      const stored = await store.get(at);
      if (v.is(shape, stored) && stored.text === text) await store.delete(at);
    };
    await Promise.all([remove(), done]);
  }

  private key(path: string, writer?: string): [Key, WorkspaceId, ...string[]] {
    return [this.host, this.workspace, path, ...(writer ? [writer] : [])];
  }

  private async write(at: [Key, WorkspaceId, ...string[]], edit?: StoredEdit): Promise<void> {
    const transaction = await this.storage.database.transaction("edits", "readwrite");
    const write = edit ? transaction.store.put(edit, at) : transaction.store.delete(at);
    // Commit explicitly. An automatic commit waits for the page, which may be closing.
    transaction.commit();
    await Promise.all([write, transaction.done]);
  }
}
