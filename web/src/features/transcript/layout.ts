// Turns a transcript into the rows of its virtual list. A record that is not loaded has a row of its own, so the
// scrollbar covers the whole conversation.

import type { TranscriptRecord, TurnEnding } from "../../core/protocol/types";
import type { Entry } from "../../core/sync/entry";
import type { TranscriptView } from "../../core/sync/transcript";
import type { Call } from "./calls";
import type { Folds } from "./context";
import { callsAmong, entriesIn, nester, notable, orderOfBranch, splitRun, type Branch } from "./runs";

export type Prompt = Extract<TranscriptRecord, { kind: "user" }>;

/** `from` and `to` are the orders of the first and the last record that a row stands for. */
export type Row = { key: string; from: number; to: number } & (
  | { type: "record"; entry: Entry; depth: number; nested?: Call[] }
  | { type: "run"; calls: Call[]; open: boolean }
  | { type: "ending"; ending: TurnEnding; prompt?: Prompt; latest: boolean }
  | { type: "unread" | "unloaded" }
);

export interface Options {
  folds: Folds;
  /** The record that a link led to. It is never folded away. */
  found?: number;
  /** The record that the marker for unread records comes before. */
  unread?: number;
  /** Whether a turn is running. Its latest call then stays in view, so the list does not jump between calls. */
  live?: boolean;
}

export const UNREAD_KEY = "unread";
export const recordKey = (order: number) => `record ${order}`;

export class Layout {
  readonly length: number;
  readonly first: number;
  /** The order of the last loaded record. */
  readonly last: number;
  readonly end: number;
  private readonly rows: Row[] = [];
  /** The index in `rows` of the row that shows each loaded record, or that it is folded into. */
  private readonly holders = new Map<number, number>();
  private readonly unfolded: Set<number>;

  constructor(
    view: TranscriptView,
    private readonly options: Options,
  ) {
    this.first = view.first;
    this.last = view.first + view.entries.length - 1;
    this.end = view.end;
    this.unfolded = new Set(options.folds.records);
    let run: Branch[] = [];
    const endRun = (isLive = false) => {
      const parts = splitRun(run);
      for (const part of parts) this.addRun(part, isLive && part === parts.at(-1));
      run = [];
    };
    for (const item of this.itemsOf(view)) {
      if ("children" in item && ["tool", "thought"].includes(item.entry.record.kind)) {
        run.push(item);
        continue;
      }
      if (run.length) endRun();
      if ("children" in item) this.addBranch(item, 0);
      else this.rows.push(item);
    }
    endRun(options.live && this.last === this.end);
    this.length = this.first - 1 + this.rows.length + this.end - this.last;
  }

  /** Whether a record is loaded. */
  has(order: number): boolean {
    return order >= this.first && order <= this.last;
  }

  at(index: number): Row {
    const loaded = index - (this.first - 1);
    const order = loaded < 0 ? index + 1 : this.last + 1 + loaded - this.rows.length;
    return this.rows[loaded] ?? { type: "unloaded", key: recordKey(order), from: order, to: order };
  }

  /** The index of the row with a key, or else of the row that stands for the record `from`. */
  indexOf({ key, from }: Pick<Row, "key" | "from">): number {
    if (from < this.first) return from - 1;
    if (from > this.last) return this.first - 2 + this.rows.length + from - this.last;
    let index = this.rows.findIndex((row) => row.key === key);
    if (index < 0) index = this.holders.get(from) ?? this.rows.findIndex((row) => row.from > from);
    return this.first - 1 + (index < 0 ? Math.max(0, this.rows.length - 1) : index);
  }

  /** The records that are not nested, with the marker and the turns' endings between them. */
  private itemsOf({ entries, endings }: TranscriptView): (Branch | Row)[] {
    const endingsAfter = new Map(endings.map((ending) => [ending.after, ending]));
    const latestPrompt = entries.at(-1)?.record.turn;
    const nest = nester();
    const items: (Branch | Row)[] = [];
    let { unread = Infinity } = this.options;
    if (unread < this.first) unread = Infinity;
    for (const entry of entries) {
      const { kind, order, turn } = entry.record;
      const branch = kind === "deleted" ? undefined : nest(entry);
      if (branch && order >= unread) {
        items.push({ type: "unread", key: UNREAD_KEY, from: order, to: order });
        unread = Infinity;
      }
      if (branch) items.push(branch);
      const ending = endingsAfter.get(order);
      if (!ending) continue;
      const record = entries[turn - this.first]?.record;
      const prompt = record?.kind === "user" ? record : undefined;
      const latest = this.last === this.end && turn === latestPrompt;
      items.push({ type: "ending", key: `ending ${ending.turn}`, from: order, to: order, ending, prompt, latest });
    }
    return items;
  }

  private addRun(run: Branch[], isLive: boolean): void {
    if (run.filter(({ entry }) => entry.record.kind === "tool").length < 2) {
      for (const branch of run) this.addBranch(branch, 0);
      return;
    }
    const entries = entriesIn(run);
    const calls = callsAmong(entries);
    const { from, to } = spanOf(entries);
    const own = new Set(run.map(orderOfBranch));
    const open = this.options.folds.runs.some((order) => own.has(order));
    this.hold(entries);
    this.rows.push({ type: "run", key: `run ${from}`, from, to, calls, open });
    if (open) for (const branch of run) this.addBranch(branch, 1);
    else this.addInView(run, 1, new Set([...notable(calls), ...(isLive ? [to] : [])]));
  }

  /** `kept` has the nested calls to keep in view, if a fold further out has already chosen them. */
  private addBranch(branch: Branch, depth: number, kept?: Set<number>): void {
    const { entry, children } = branch;
    const { order } = entry.record;
    const entries = entriesIn([branch]);
    const nested = children.length ? callsAmong(entries.slice(1)) : undefined;
    this.hold(entries);
    this.rows.push({ type: "record", key: recordKey(order), ...spanOf(entries), entry, depth, nested });
    if (!nested) return;
    if (this.unfolded.has(order)) for (const child of children) this.addBranch(child, depth + 1);
    else this.addInView(children, depth + 1, kept ?? new Set(notable(nested)));
  }

  private addInView(folded: Branch[], depth: number, kept: Set<number>): void {
    const isKept = ({ record: { order } }: Entry) =>
      kept.has(order) || this.unfolded.has(order) || order === this.options.found;
    for (const branch of folded) if (entriesIn([branch]).some(isKept)) this.addBranch(branch, depth, kept);
  }

  /** Makes the next row stand for these entries, until one gets a row of its own. */
  private hold(entries: Entry[]): void {
    for (const { record } of entries) this.holders.set(record.order, this.rows.length);
  }
}

function spanOf(entries: Entry[]): { from: number; to: number } {
  const from = entries[0]?.record.order ?? 0;
  return { from, to: entries.reduce((last, { record }) => Math.max(last, record.order), from) };
}
