// Joins the parts in which the host sends a large result, and keeps the cursor from which it resumes.

import type { ReplyPart } from "../protocol/types";

/** How many abandoned results are kept for each connection, in case they are asked for again. */
const MAX_UNFINISHED = 4;

/** A reply that is only a piece of a result. */
export class Part {
  constructor(readonly reply: ReplyPart) {}
}

export class Parts {
  cursor = "";
  private json = "";

  /** Returns the result's JSON once it is complete. */
  add({ reply }: Part): string | undefined {
    const json = this.json + reply.text;
    this.cursor = reply.cursor;
    this.json = reply.left ? json : "";
    return reply.left ? undefined : json;
  }

  get isUnfinished(): boolean {
    return this.json !== "";
  }

  clear(): void {
    this.cursor = this.json = "";
  }
}

/**
 * The beginnings of results, by request. A screen that refreshes abandons its query and asks again, and this
 * lets the new query continue. That is safe because the host refuses a cursor if the result has changed.
 */
export class UnfinishedResults {
  private readonly all = new Map<string, Parts>();

  take(request: string): Parts {
    const parts = this.all.get(request) ?? new Parts();
    this.all.delete(request);
    return parts;
  }

  keep(request: string, parts: Parts): void {
    if (!parts.isUnfinished) return;
    this.all.set(request, parts);
    for (const oldest of [...this.all.keys()].slice(0, -MAX_UNFINISHED)) this.all.delete(oldest);
  }
}
