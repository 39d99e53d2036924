// One record as this browser holds it, and what each kind of news does to it.

import type { Part, TranscriptRecord, Update } from "../protocol/types";
import { byteLength, decode, encode } from "../protocol/utf8";

/** Bytes of one text that a page will hold. An export has all of it. */
export const MAX_HELD = 8 << 20;

export interface Entry {
  readonly record: TranscriptRecord;
  /** Bytes of each text that are here. Fewer than the record's length means that it is cut. */
  readonly held: Readonly<Record<Part, number>>;
  /** The revision at which it last arrived as a record. Since then, its text has only grown. */
  readonly base: number;
}

export function entryOf(record: TranscriptRecord): Entry {
  const input = record.kind === "tool" ? byteLength(record.input) : 0;
  return { record, held: { text: byteLength(record.text), input }, base: record.revision };
}

export function missing({ record, held }: Entry, part: Part): number {
  return (part === "text" ? record.length : record.kind === "tool" ? record.input_length : 0) - held[part];
}

export const weight = ({ held }: Entry) => held.text + held.input;

export const orderOf = (update: Update) => (update.type === "put" ? update.record.order : update.order);

/** Safe to repeat, and to apply to a copy that is already newer. */
export function updated(entry: Entry, update: Update): Entry {
  const { record } = entry;
  if (update.type === "put") return update.record.revision > record.revision ? entryOf(update.record) : entry;
  if (update.type === "delete") {
    if (update.revision <= record.revision) return entry;
    const { id, order, turn, time } = record;
    return entryOf({ id, order, turn, time, revision: update.revision, kind: "deleted", text: "", length: 0 });
  }
  if (update.revision <= entry.base) return entry;
  const grown = extended(entry, "text", update.offset, update.text);
  if (update.revision <= record.revision) return grown;
  return { ...grown, record: { ...grown.record, revision: update.revision, length: update.length } };
}

/** Adds what is new in a piece that begins at byte `offset`, unless that would leave a hole. */
export function extended(entry: Entry, part: Part, offset: number, piece: string): Entry {
  const { record, held } = entry;
  if (offset > held[part] || held[part] >= MAX_HELD) return entry;
  const fresh = encode(piece).subarray(held[part] - offset);
  if (!fresh.length) return entry;
  const added = offset === held[part] ? piece : decode(fresh);
  const longer =
    part === "input" && record.kind === "tool"
      ? { ...record, input: record.input + added }
      : { ...record, text: record.text + added };
  return { ...entry, record: longer, held: { ...held, [part]: held[part] + fresh.length } };
}
