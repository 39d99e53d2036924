// Text that a person has typed into a file and not yet saved to the host.

import * as v from "valibot";
import type { Key, WorkspaceId } from "../protocol/types";
import { under, type Storage } from "./database";
import { key } from "./shapes";

/** `sha256` is that of the file which the typing began from. */
const shape = v.object({ path: v.string(), text: v.string(), sha256: key });
export type Edit = v.InferOutput<typeof shape>;

export async function loadEdits(storage: Storage, host: Key, workspace: WorkspaceId): Promise<Edit[]> {
  const saved = await storage.database.getAll("edits", under(host, workspace));
  return saved.filter((edit) => storage.readable(shape, edit, "edit"));
}

/** The files of a workspace that have unsaved text in any tab of this browser, open or closed. */
export async function unsavedPaths(storage: Storage, host: Key, workspace: WorkspaceId): Promise<string[]> {
  const edits = await loadEdits(storage, host, workspace);
  return [...new Set(edits.map(({ path }) => path))];
}

/** Without an edit, it removes the one that is there. */
export async function storeEdit({ database }: Storage, at: [Key, WorkspaceId, string], edit?: Edit) {
  const transaction = await database.transaction("edits", "readwrite");
  const write = edit ? transaction.store.put(edit, at) : transaction.store.delete(at);
  // Without this, the write would wait for the page, which may be closing.
  transaction.commit();
  await Promise.all([write, transaction.done]);
}
