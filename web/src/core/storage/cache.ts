// Caches the host's lists and transcripts, for a quick start and for reading offline.

import { is } from "valibot";
import type { ConversationId, Key, TranscriptCursor, TranscriptRecord, TurnEnding } from "../protocol/types";
import { truncateText } from "../protocol/utf8";
import { under, type Storage } from "./database";
import { hasEnded, putList } from "./endAccess";
import { pruneQueues } from "./queues";
import * as shapes from "./shapes";

const MAX_CACHED_TRANSCRIPTS = 50;
const MAX_CACHED_RECORDS = 1_000;
/** Characters in one cached transcript. */
const MAX_CACHED_TEXT = 2 << 20;
/** Characters cached of one record's text. The cap keeps the cost of saving a growing reply constant. */
const MAX_CACHED_RECORD = 96 << 10;

/** The end of a transcript, as it stood at `cursor`. */
interface CachedTranscript {
  epoch: string;
  cursor: number;
  records: TranscriptRecord[];
  endings?: TurnEnding[];
}

export class Cache {
  /** The keys of entries that could not be read. Those entries are never overwritten. */
  private readonly damaged = new Set<string>();

  constructor(
    private readonly storage: Storage,
    private readonly host: Key,
  ) {}

  async loadLists(): Promise<shapes.Lists | undefined> {
    const saved = await this.storage.database.get("lists", this.host);
    if (saved === undefined) return undefined;
    if (this.storage.readable(shapes.lists, saved, "cache")) return saved;
    this.damaged.add(this.host);
    return undefined;
  }

  async saveLists(lists: shapes.Lists): Promise<void> {
    if (!this.damaged.has(this.host)) await putList(this.storage, this.host, lists);
  }

  pruneQueues(wanted: (id: ConversationId) => boolean): Promise<void> {
    return pruneQueues(this.storage, this.host, wanted);
  }

  async loadTranscript(id: ConversationId): Promise<CachedTranscript | undefined> {
    const transaction = await this.storage.database.transaction(["ranges", "records"]);
    const [range, records] = await Promise.all([
      transaction.objectStore("ranges").get([this.host, id]),
      transaction.objectStore("records").getAll(under(this.host, id)),
    ]);
    if (range === undefined) return undefined;
    if (is(shapes.range, range) && records.every((record) => is(shapes.record, record))) {
      const whole = records.length === range.last - range.first + 1;
      if (whole && records.every(({ order }, index) => order === range.first + index)) return { ...range, records };
    }
    this.damaged.add(id);
    this.storage.report("cache");
    return undefined;
  }

  /** Saves in one transaction, and writes only the records that differ from the last save by any tab. */
  async saveTranscript(id: ConversationId, transcript: CachedTranscript): Promise<void> {
    const { epoch, cursor } = transcript;
    if (this.damaged.has(id)) return;
    const records = withinLimits(transcript.records);
    const first = records[0]?.order ?? 1;
    const last = records.at(-1)?.order ?? 0;
    const transaction = await this.storage.database.transaction(["hosts", "ranges", "records"], "readwrite");
    const ranges = transaction.objectStore("ranges");
    const store = transaction.objectStore("records");
    const write = async () => {
      if (hasEnded(await transaction.objectStore("hosts").get(this.host))) return;
      const saved = await ranges.get([this.host, id]);
      if (saved !== undefined && !this.storage.readable(shapes.range, saved, "cache")) return;
      const known = saved?.epoch === epoch ? saved : undefined;
      if (known && known.cursor > cursor) return;
      const changed = records.filter(({ order, revision }) => known?.revisions[order - known.first] !== revision);
      const revisions = records.map(({ revision }) => revision);
      const endings = transcript.endings?.filter(({ after }) => after >= first);
      await Promise.all([
        store.delete(IDBKeyRange.bound([this.host, id], [this.host, id, first - 1])),
        store.delete(IDBKeyRange.bound([this.host, id, last + 1], [this.host, id, []])),
        ...changed.map((record) => store.put(truncateRecord(record), [this.host, id, record.order])),
        ranges.put({ epoch, cursor, first, last, revisions, endings, saved: Date.now() }, [this.host, id]),
      ]);
    };
    const [count] = await Promise.all([write().then(() => ranges.count(under(this.host))), transaction.done]);
    if (count > MAX_CACHED_TRANSCRIPTS) await this.prune(() => true);
  }

  /** The revision that each cached transcript has reached. */
  async cursors(): Promise<TranscriptCursor[]> {
    const { store } = await this.storage.database.transaction("ranges");
    const [keys, ranges] = await Promise.all([store.getAllKeys(under(this.host)), store.getAll(under(this.host))]);
    return keys.flatMap(([, conversation], index) => {
      const range = ranges[index];
      return is(shapes.range, range) ? [{ conversation, revision: range.cursor }] : [];
    });
  }

  /** Drops the transcripts that are not `wanted`, and the least recently saved beyond the limit. */
  async prune(wanted: (id: ConversationId, epoch: string, cursor: number) => boolean): Promise<void> {
    const transaction = await this.storage.database.transaction(["ranges", "records"], "readwrite");
    const ranges = transaction.objectStore("ranges");
    const records = transaction.objectStore("records");
    const drop = async () => {
      const [keys, values] = await Promise.all([ranges.getAllKeys(under(this.host)), ranges.getAll(under(this.host))]);
      const cached = keys.flatMap(([, id], index) => {
        const range = values[index];
        return is(shapes.range, range) && !this.damaged.has(id) ? [{ id, ...range }] : [];
      });
      const kept = cached
        .filter(({ id, epoch, cursor }) => wanted(id, epoch, cursor))
        .sort((a, b) => b.saved - a.saved);
      const evicted = cached.filter((it) => !kept.slice(0, MAX_CACHED_TRANSCRIPTS).includes(it));
      await Promise.all(
        evicted.flatMap(({ id }) => [ranges.delete([this.host, id]), records.delete(under(this.host, id))]),
      );
    };
    await Promise.all([drop(), transaction.done]);
  }
}

/** The last records that fit within the limits on text and on count. */
function withinLimits(records: TranscriptRecord[]): TranscriptRecord[] {
  let room = MAX_CACHED_TEXT;
  const size = (text: string) => Math.min(text.length, MAX_CACHED_RECORD);
  const overflow = records.findLastIndex((record) => {
    room -= size(record.text) + (record.kind === "tool" ? size(record.input) : 0);
    return room < 0;
  });
  return records.slice(overflow + 1).slice(-MAX_CACHED_RECORDS);
}

function truncateRecord(record: TranscriptRecord): TranscriptRecord {
  const text = truncateText(record.text, MAX_CACHED_RECORD);
  return record.kind === "tool"
    ? { ...record, text, input: truncateText(record.input, MAX_CACHED_RECORD) }
    : { ...record, text };
}
