// One transcript record as this browser holds it, and how each kind of update changes it.

import type { Part, TranscriptRecord, Update } from "../protocol/types";
import { byteLength, decode, encode } from "../protocol/utf8";

/** The most bytes of one text that the page keeps in memory. An export has the whole text. */
export const MAX_HELD = 8 << 20;

export interface Entry {
  readonly record: TranscriptRecord;
  /** The bytes loaded of each text. Fewer than the record's length means that the text is truncated. */
  readonly held: Readonly<Record<Part, number>>;
  /** The revision at which the whole record last arrived. Since then, its text has only been appended to. */
  readonly base: number;
}

export function entryOf(record: TranscriptRecord): Entry {
  const input = record.kind === "tool" ? byteLength(record.input) : 0;
  return { record, held: { text: byteLength(record.text), input }, base: record.revision };
}

/** The number of bytes of `part` that are not loaded. */
export function missing({ record, held }: Entry, part: Part): number {
  if (part === "text") return record.length - held.text;
  return (record.kind === "tool" ? record.input_length : 0) - held.input;
}

export const loadedBytes = ({ held }: Entry) => held.text + held.input;

export const orderOf = (update: Update) => (update.type === "put" ? update.record.order : update.order);

/** Applies an update. This is idempotent, and safe on an entry that is already newer than the update. */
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

/** Appends the new part of a piece that begins at byte `offset`, unless that would leave a gap. */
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
