// The unsaved text of one workspace's files, stored in the browser as it changes.

import { createStore } from "zustand/vanilla";
import type { WorkspaceId } from "../protocol/types";
import { loadEdits, storeEdit, type Edit } from "../storage/edits";
import type { Host } from "../sync/host";
import { isWithin, moved } from "./path";

/** With this many files unsaved, others open read-only. Nothing is ever dropped to make room. */
export const MAX_EDITS = 32;
/** Longer text is stored at most once in each `PAUSE`, and when the page is hidden, rather than at every key. */
const LONG = 128 << 10;
const PAUSE = 1_000;

export class Edits {
  /** `undefined` until the stored ones have been read. */
  readonly all = createStore<Edit[] | undefined>(() => undefined);
  private readonly waiting = new Map<string, ReturnType<typeof setTimeout>>();

  constructor(
    private readonly host: Pick<Host, "key" | "storage">,
    private readonly workspace: WorkspaceId,
  ) {}

  /** Returns what stops it. */
  start(): () => void {
    const { storage, key } = this.host;
    const begin = (edits: Edit[]) => this.all.setState(this.all.getState() ?? edits, true);
    storage.attempt(
      loadEdits(storage, key, this.workspace)
        .then(begin)
        .finally(() => begin([])),
    );
    const flush = () => [...this.waiting.keys()].forEach((path) => this.store(path));
    document.addEventListener("visibilitychange", flush);
    return () => {
      document.removeEventListener("visibilitychange", flush);
      flush();
    };
  }

  get(path: string): Edit | undefined {
    return this.list.find((edit) => edit.path === path);
  }

  put(edit: Edit): void {
    const { path, text } = edit;
    this.all.setState([...this.list.filter((other) => other.path !== path), edit], true);
    if (text.length <= LONG) return this.store(path);
    this.waiting.set(path, this.waiting.get(path) ?? setTimeout(() => this.store(path), PAUSE));
  }

  /** Of a file, or of everything in a folder. */
  drop(outer: string): void {
    const dropped = this.within(outer);
    const kept = this.list.filter((edit) => !dropped.includes(edit));
    this.all.setState(kept, true);
    for (const { path } of dropped) this.store(path);
  }

  move(from: string, to: string): void {
    const edits = this.within(from);
    for (const edit of edits) this.put({ ...edit, path: moved(edit.path, from, to) });
    for (const { path } of edits) this.drop(path);
  }

  within(outer: string): Edit[] {
    return this.list.filter(({ path }) => isWithin(path, outer));
  }

  private get list(): Edit[] {
    return this.all.getState() ?? [];
  }

  private store(path: string): void {
    const { storage, key } = this.host;
    clearTimeout(this.waiting.get(path));
    this.waiting.delete(path);
    storage.attempt(storeEdit(storage, [key, this.workspace, path], this.get(path)));
  }
}
