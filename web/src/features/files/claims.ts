// Remembers which stored edit of each file belongs to this tab, across reloads.

import * as v from "valibot";
import type { WorkspaceId } from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";

/** Beyond this many files the oldest claim is dropped, and that file shows any tab's latest text again. */
const MAX_CLAIMS = 200;

const shape = v.pipe(v.string(), v.parseJson(), v.array(v.tuple([v.string(), v.nullable(v.string())])));

export class Claims {
  private readonly name;
  private readonly writers: Map<string, string | null>;

  constructor(workspace: WorkspaceId) {
    this.name = `edits.${workspace}` as const;
    const stored = v.safeParse(shape, tab.get(this.name));
    this.writers = new Map(stored.success ? stored.output : []);
  }

  /** Returns the writer id of this tab's record, or `null` if the tab has saved or discarded its text. */
  get(path: string): string | null | undefined {
    return this.writers.get(path);
  }

  set(path: string, writer: string | null): void {
    if (this.writers.get(path) === writer) return;
    this.writers.delete(path);
    this.writers.set(path, writer);
    tab.set(this.name, JSON.stringify([...this.writers].slice(-MAX_CLAIMS)));
  }
}
