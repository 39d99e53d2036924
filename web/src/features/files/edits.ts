// The unsaved text of one workspace's files, stored in the browser as it changes.
//
// Each tab stores its own text for a file. A tab that has not edited a file shows the latest text from any
// other tab, which restores the text of a closed tab. Editing or discarding that text removes the other tab's
// record. If that tab is still open, it stores its record again.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { WorkspaceId } from "../../core/protocol/types";
import { EditRecords, type Edit, type StoredEdit } from "../../core/storage/edits";
import type { Host } from "../../core/sync/host";
import { Claims } from "./claims";
import { isWithin, moved } from "./path";

/** With this many files unsaved, others open read-only. Nothing is ever dropped to make room. */
export const MAX_EDITS = 32;
/** Longer text is stored at most once per `STORE_INTERVAL` and when the page is hidden, not at every key. */
const LONG_TEXT = 128 << 10;
const STORE_INTERVAL = 1_000;

/** The broadcast that a file's records have changed. `saved` is the text that the host now has. */
interface EditsChanged {
  path: string;
  saved?: string;
}

const isSame = (a: StoredEdit, b: StoredEdit) => a.path === b.path && a.writer === b.writer && a.text === b.text;

export class Edits {
  /** The edits that this tab shows, one per file. It is `undefined` until storage has been read. */
  readonly all = createStore<StoredEdit[] | undefined>(() => undefined);
  /** Other tabs' text that differs from what this tab shows. */
  readonly others = createStore<StoredEdit[]>(() => []);

  private readonly writer = uuid();
  private readonly records;
  private readonly claims;
  /** The edits typed in this tab, perhaps before a reload. */
  private readonly own = new Map<string, StoredEdit>();
  private foreign: StoredEdit[] = [];
  /** Other writers' records, to be deleted once the text that replaces them is stored. */
  private superseded: StoredEdit[] = [];
  private readonly waiting = new Map<string, ReturnType<typeof setTimeout>>();
  private tabs?: BroadcastChannel;

  constructor(
    private readonly host: Pick<Host, "key" | "storage">,
    private readonly workspace: WorkspaceId,
  ) {
    this.records = new EditRecords(host.storage, host.key, workspace);
    this.claims = new Claims(workspace);
  }

  /** Loads the stored edits and follows other tabs' changes. Returns a function that stops following. */
  start(): () => void {
    const { storage, key } = this.host;
    const tabs = (this.tabs = new BroadcastChannel(`daymark.edits.${key}.${this.workspace}`));
    tabs.onmessage = ({ data: { path, saved } }: MessageEvent<EditsChanged>) => {
      if (saved !== undefined && this.own.get(path)?.text === saved) this.forget(path);
      storage.attempt(this.load(path));
    };
    storage.attempt(this.load().finally(() => this.publish()));
    const flush = () => [...this.waiting.keys()].forEach((path) => this.store({ path }));
    document.addEventListener("visibilitychange", flush);
    return () => {
      document.removeEventListener("visibilitychange", flush);
      flush();
      tabs.close();
      this.tabs = undefined;
    };
  }

  get(path: string): StoredEdit | undefined {
    return this.list.find((edit) => edit.path === path);
  }

  within(outer: string): StoredEdit[] {
    return this.list.filter(({ path }) => isWithin(path, outer));
  }

  put(edit: Edit): void {
    this.replace(edit, this.get(edit.path));
  }

  /** Discards the unsaved text of a file, or of every file in a folder. */
  drop(outer: string): void {
    for (const { path } of this.within(outer)) this.forget(path);
  }

  /** Drops this text in every tab, since the host has it. */
  markSaved(path: string, text: string): void {
    const copies = this.foreign.filter((edit) => edit.path === path && edit.text === text);
    const isShown = this.get(path)?.text === text;
    copies.forEach((copy) => this.supersede(copy));
    if (isShown) this.forget(path, text);
    else if (copies.length) this.store({ path, saved: text });
    this.publish();
  }

  move(from: string, to: string): void {
    for (const edit of this.within(from)) {
      this.setAside(moved(edit.path, from, to));
      this.replace({ ...edit, path: moved(edit.path, from, to) });
      this.forget(edit.path);
    }
  }

  /** Switches to another tab's text. The text shown until now is kept in `others`. */
  adopt(other: StoredEdit): void {
    this.setAside(other.path);
    this.replace(other, other);
  }

  discardOther(other: StoredEdit): void {
    this.supersede(other);
    this.publish();
    this.store({ path: other.path });
  }

  private get list(): StoredEdit[] {
    return this.all.getState() ?? [];
  }

  private replace(edit: Edit, before?: StoredEdit): void {
    const { path, text } = edit;
    if (before) this.supersede(before);
    this.own.set(path, { ...edit, writer: this.writer, time: Date.now() });
    this.publish();
    if (text.length <= LONG_TEXT) return this.store({ path });
    this.waiting.set(path, this.waiting.get(path) ?? setTimeout(() => this.store({ path }), STORE_INTERVAL));
  }

  private forget(path: string, saved?: string): void {
    const shown = this.get(path);
    if (shown) this.supersede(shown);
    this.own.delete(path);
    this.claims.set(path, null);
    this.publish();
    this.store({ path, saved });
  }

  private setAside(path: string): void {
    const own = this.own.get(path);
    if (!own) return;
    const aside = own.writer === this.writer ? { ...own, writer: uuid() } : own;
    this.own.delete(path);
    this.foreign.push(aside);
    this.host.storage.attempt(this.records.put(aside));
  }

  private supersede(edit: StoredEdit): void {
    if (edit.writer === this.writer) return;
    this.superseded.push(edit);
    this.foreign = this.foreign.filter((other) => !isSame(other, edit));
  }

  private store(message: EditsChanged): void {
    const { path } = message;
    clearTimeout(this.waiting.get(path));
    this.waiting.delete(path);
    const own = this.own.get(path);
    const isMine = own?.writer === this.writer;
    if (isMine) this.claims.set(path, this.writer);
    const gone = this.superseded.filter((edit) => edit.path === path);
    const write = async () => {
      await (isMine ? this.records.put(own) : this.records.remove(path, this.writer));
      await Promise.all(gone.map((edit) => this.records.removeUnlessChanged(edit)));
      this.superseded = this.superseded.filter((edit) => !gone.includes(edit));
      this.tabs?.postMessage(message);
    };
    this.host.storage.attempt(write());
  }

  /** Loads the stored records of one file, or of all files. */
  private async load(only?: string): Promise<void> {
    const stored = await this.records.load(only);
    const isLoaded = ({ path }: Edit) => only === undefined || path === only;
    this.foreign = this.foreign.filter((edit) => !isLoaded(edit));
    for (const edit of stored) {
      if (edit.writer === this.writer || this.superseded.some((gone) => isSame(gone, edit))) continue;
      const isClaimed = edit.writer !== undefined && edit.writer === this.claims.get(edit.path);
      if (isClaimed && this.own.get(edit.path)?.writer !== this.writer) this.own.set(edit.path, edit);
      else this.foreign.push(edit);
    }
    for (const own of [...this.own.values()].filter(isLoaded)) {
      if (!stored.some(({ path, writer }) => path === own.path && writer === own.writer)) this.replace(own);
    }
    if (only === undefined || this.all.getState()) this.publish();
  }

  private publish(): void {
    const shown = new Map(this.own);
    for (const edit of this.foreign.toSorted((a, b) => (b.time ?? 0) - (a.time ?? 0))) {
      if (!shown.has(edit.path) && this.claims.get(edit.path) !== null) shown.set(edit.path, edit);
    }
    const others = this.foreign.filter(({ path, text }) => text !== shown.get(path)?.text);
    this.others.setState(others, true);
    this.all.setState([...shown.values()], true);
  }
}
