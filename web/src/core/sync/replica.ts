// A range of consecutive records that converges on the host's, in whatever order pages and updates arrive.

import type { Page, Part, TranscriptEvent, TurnEnding, Update } from "../protocol/types";
import { entryOf, extended, orderOf, updated, loadedBytes, type Entry } from "./entry";

/** Limits on the journal, in batches and in characters. The journal brings a late page up to date. */
const MAX_JOURNAL = 1_000;
const MAX_JOURNAL_TEXT = 2 << 20;

export type Batch = Extract<TranscriptEvent, { type: "updates" }>;

export class Replica {
  entries: Entry[] = [];
  first = 1;
  /** The order of the transcript's last record, loaded or not. */
  end = 0;
  cursor: number;
  /** The newest ending of each turn that ended among the loaded records, by its turn. */
  readonly endings = new Map<number, TurnEnding>();
  /** The most recent batches, including updates to records that are not loaded. */
  private readonly journal: { batch: Batch; size: number }[] = [];
  private journalText = 0;

  constructor(
    page: Page,
    private readonly maxJournal = MAX_JOURNAL,
  ) {
    this.cursor = page.revision;
    this.addPage(page);
  }

  get last(): number {
    return this.first + this.entries.length - 1;
  }

  get bytes(): number {
    return this.entries.reduce((sum, entry) => sum + loadedBytes(entry), 0);
  }

  at(order: number): Entry | undefined {
    return this.entries[order - this.first];
  }

  /** Returns false, and applies nothing, if the batch does not start at the cursor. */
  apply(batch: Batch): boolean {
    if (batch.after !== this.cursor) return false;
    this.cursor = batch.revision;
    this.applyBatch(batch);
    this.addToJournal(batch);
    return true;
  }

  /** Merges a page, or replaces the range with one that is not adjacent. Returns false if it is too old. */
  addPage({ records, endings, revision, last }: Page): boolean {
    if (revision < (this.journal[0]?.batch.after ?? this.cursor)) return false;
    this.end = Math.max(this.end, last);
    const from = records[0]?.order;
    if (from === undefined) return true;
    const to = from + records.length - 1;
    const merged = records.map((record) => {
      const known = this.at(record.order);
      return known && known.record.revision >= record.revision ? known : entryOf(record);
    });
    const touches = this.entries.length > 0 && from <= this.last + 1 && to >= this.first - 1;
    const before = touches ? this.entries.filter(({ record }) => record.order < from) : [];
    const after = touches ? this.entries.filter(({ record }) => record.order > to) : [];
    this.entries = [...before, ...merged, ...after];
    this.first = from - before.length;
    this.addEndings(endings);
    this.replaySince(revision);
    return true;
  }

  /** Appends more of a truncated text, read at the revision of `asked`, unless the record was replaced. */
  addText(asked: Entry, part: Part, text: string): void {
    const { order, revision } = asked.record;
    const entry = this.at(order);
    if (!entry || entry.base > revision || entry.record.revision < revision) return;
    this.entries[order - this.first] = extended(entry, part, asked.held[part], text);
    this.replaySince(revision);
  }

  /** Evicts the records furthest from the orders `from` to `to`. Those in that span always stay. */
  trim(from: number, to: number, maxRecords: number, maxBytes: number): void {
    let total = this.bytes;
    while (this.entries.length > 1 && (this.entries.length > maxRecords || total > maxBytes)) {
      const above = from - this.first;
      const below = this.last - to;
      if (above <= 0 && below <= 0) break;
      const dropped = above >= below ? this.entries.shift() : this.entries.pop();
      if (above >= below) this.first++;
      total -= dropped ? loadedBytes(dropped) : 0;
    }
    for (const { turn, after } of this.endings.values()) if (!this.at(after)) this.endings.delete(turn);
  }

  private applyBatch({ updates, endings }: Batch): void {
    for (const update of updates) this.applyUpdate(update);
    this.addEndings(endings);
  }

  private addEndings(endings: TurnEnding[] = []): void {
    for (const ending of endings) {
      if (ending.revision > (this.endings.get(ending.turn)?.revision ?? 0)) this.endings.set(ending.turn, ending);
    }
  }

  private applyUpdate(update: Update): void {
    const order = orderOf(update);
    const entry = this.at(order);
    this.end = Math.max(this.end, order);
    if (entry) this.entries[order - this.first] = updated(entry, update);
    else if (update.type === "put" && order === this.last + 1) this.entries.push(entryOf(update.record));
  }

  private replaySince(revision: number): void {
    for (const { batch } of this.journal) {
      if (batch.revision > revision) this.applyBatch(batch);
    }
  }

  private addToJournal(batch: Batch): void {
    const size = JSON.stringify(batch.updates).length;
    this.journal.push({ batch, size });
    this.journalText += size;
    while (this.journal.length > this.maxJournal || this.journalText > MAX_JOURNAL_TEXT) {
      this.journalText -= this.journal.shift()?.size ?? 0;
    }
  }
}
