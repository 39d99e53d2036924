// Property: any order of pages, updates and deletions converges on the host's transcript.

import { expect, test } from "vitest";
import { agentRecord } from "../../testing/records";
import { seeded } from "../../testing/seeded";
import type { Page, TranscriptRecord, Update } from "../protocol/types";
import { byteLength, decode, encode } from "../protocol/utf8";
import { missing } from "./entry";
import { Replica, type Batch } from "./replica";

const WORDS = ["a", "é", "水", "🌊", "\ufeff", "tide "];

/** A model of the host that keeps every revision, and truncates texts at random. */
class Model {
  readonly history: TranscriptRecord[][] = [[]];
  private readonly updates: Update[] = [];

  constructor(private readonly random: (limit: number) => number) {}

  get revision() {
    return this.updates.length;
  }

  step() {
    const records = [...this.at(this.revision)];
    const revision = this.revision + 1;
    const old = records[this.random(records.length)];
    const action = this.random(8);
    const text = Array.from({ length: 1 + this.random(4) }, () => WORDS[this.random(WORDS.length)]).join("");
    const order = !old || old.kind === "deleted" || action < 2 ? records.length + 1 : old.order;
    if (order !== old?.order || action === 2) {
      records[order - 1] = agentRecord(order, revision, text);
      this.updates.push({ type: "put", record: this.cut(agentRecord(order, revision, text)) });
    } else if (action === 3) {
      records[order - 1] = { ...agentRecord(order, revision, ""), kind: "deleted" };
      this.updates.push({ type: "delete", order, revision });
    } else {
      records[order - 1] = agentRecord(order, revision, old.text + text);
      const lengths = { offset: old.length, length: old.length + byteLength(text) };
      this.updates.push({ type: "append", order, revision, follows: old.revision, ...this.cut({ text }), ...lengths });
    }
    this.history.push(records);
  }

  at(revision: number) {
    return this.history[revision] ?? [];
  }

  page(from: number, count: number): Page {
    const all = this.at(this.revision);
    const records = all.slice(from - 1, from - 1 + count).map((record) => this.cut(record));
    return { records, revision: this.revision, last: all.length };
  }

  batch(after: number): Batch {
    const revision = Math.min(after + 1 + this.random(6), this.revision);
    return { type: "updates", after, revision, updates: this.updates.slice(after, revision), live: true };
  }

  /** Reads the rest of a record's text now, and returns a function that delivers it later. */
  rest(replica: Replica, order: number) {
    const asked = replica.at(order);
    if (!asked) return () => undefined;
    const whole = this.at(asked.record.revision)[order - 1]?.text ?? "";
    return () => replica.addText(asked, "text", decode(encode(whole).subarray(asked.held.text)));
  }

  private cut<T extends { text: string }>(whole: T): T {
    return this.random(4) ? whole : { ...whole, text: Array.from(whole.text).slice(0, this.random(3)).join("") };
  }
}

function simulate(seed: number) {
  const random = seeded(seed);
  const host = new Model(random);
  for (let n = random(20); n > 0; n--) host.step();
  const anyOrder = () => 1 + random(host.at(host.revision).length);
  const replica = new Replica(host.page(anyOrder(), 5), 1 + random(30));
  const network: (() => unknown)[] = [];

  for (let n = 0; n < 250; n++) {
    const action = random(12);
    const page = host.page(random(2) ? anyOrder() : Math.max(1, replica.first - 3), 1 + random(8));
    const batch = host.batch(random(4) ? replica.cursor : random(host.revision));
    if (action < 3) host.step();
    else if (action < 5) network.push(() => replica.apply(batch));
    else if (action === 5) network.push(() => replica.addPage(page));
    else if (action === 6) network.push(host.rest(replica, anyOrder()));
    else if (action === 7) replica.trim(page.last, page.last, 4 + random(30), Infinity);
    else if (action === 8) network[random(network.length)]?.();
    else network.splice(random(network.length), 1)[0]?.();

    // No record is older than the cursor, and each is a prefix of a record that the host really had.
    for (const [index, { record }] of replica.entries.entries()) {
      const order = replica.first + index;
      const then = host.at(record.revision)[order - 1];
      const atCursor = host.at(replica.cursor)[order - 1];
      const real = record.order === order && then?.text.startsWith(record.text) && then.length === record.length;
      if (!real || record.revision < (atCursor?.revision ?? 0)) expect.fail(`Seed ${seed}: record ${order} is wrong.`);
    }
  }

  while (replica.cursor < host.revision) replica.apply(host.batch(replica.cursor));
  for (const late of network) late();
  while (replica.first > 1) replica.addPage(host.page(replica.first - 1, 1));
  while (replica.last < replica.end) replica.addPage(host.page(replica.last + 1, 5));
  for (const entry of [...replica.entries]) if (missing(entry, "text")) host.rest(replica, entry.record.order)();
  return { held: replica.entries.map(({ record }) => record), truth: host.at(host.revision) };
}

test("any order of pages, updates and deletions converges on the host's transcript", () => {
  for (let seed = 1; seed <= 500; seed++) {
    const { held, truth } = simulate(seed);
    expect(held, `seed ${seed}`).toEqual(truth);
  }
});

test("a late page neither brings back a deleted record nor undoes an edit", () => {
  const replica = new Replica({ records: [agentRecord(3, 3)], revision: 3, last: 3 });
  const updates: Update[] = [
    { type: "delete", order: 1, revision: 4 },
    { type: "put", record: agentRecord(2, 5, "Edited") },
  ];
  replica.apply({ type: "updates", after: 3, revision: 5, updates, live: true });
  replica.addPage({ records: [agentRecord(1, 1), agentRecord(2, 2)], revision: 3, last: 3 });
  expect(replica.entries.map(({ record }) => record)).toMatchObject([
    { kind: "deleted" },
    { text: "Edited" },
    agentRecord(3, 3),
  ]);
});

test("a turn's newest ending is kept, even if it comes before the page that it belongs to", () => {
  const ending = (revision: number) =>
    ({ turn: 1, after: 2, revision, outcome: "completed", time: "", milliseconds: 1, cost: null }) as const;
  const replica = new Replica({ records: [agentRecord(9, 9)], revision: 9, last: 9 });
  replica.apply({ type: "updates", after: 9, revision: 10, updates: [], endings: [ending(10)], live: true });
  replica.trim(9, 9, 10, 1000);
  expect(replica.endings.size).toBe(0);
  replica.addPage({ records: [agentRecord(2, 2)], endings: [ending(3)], revision: 9, last: 9 });
  expect([...replica.endings.values()]).toEqual([ending(10)]);
});
