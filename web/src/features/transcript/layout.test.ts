// Tests how records fold into rows, and what the folded lines say.

import { expect, test } from "vitest";
import type { TranscriptRecord, TurnEnding } from "../../core/protocol/types";
import { entryOf } from "../../core/sync/entry";
import { agentRecord } from "../../testing/records";
import { describeCalls, type Call } from "./calls";
import { figuresOf } from "./figures";
import { Layout, recordKey, type Options } from "./layout";

function call(order: number, more: Partial<Call> = {}): Call {
  const own = { title: "Call", tool: "read", status: "completed", input: "", input_length: 0, diff: false } as const;
  return { ...agentRecord(order, order, ""), kind: "tool", ...own, ...more };
}
const calls = (from: number, to: number, more?: Partial<Call>) =>
  Array.from({ length: to - from + 1 }, (_, n) => call(from + n, more));
const reply = (order: number) => agentRecord(order, order);
const ending = (after: number, more?: Partial<TurnEnding>): TurnEnding => ({
  ...{ turn: 1, after, revision: after, outcome: "completed", time: "", milliseconds: 0, cost: null },
  ...more,
});

function layOut(
  records: TranscriptRecord[],
  options: Partial<Options> & { endings?: TurnEnding[]; end?: number } = {},
) {
  const { endings = [], end = records.at(-1)?.order ?? 0 } = options;
  const view = { loaded: true, first: records[0]?.order ?? 1, end, entries: records.map(entryOf), endings };
  return new Layout(view, { folds: { records: [], runs: [] }, ...options });
}

/** One word a row. A record is its order, after a dot for each level of nesting. */
function rows(...given: Parameters<typeof layOut>): string {
  const layout = layOut(...given);
  return Array.from({ length: layout.length }, (_, index) => {
    const row = layout.at(index);
    if (row.type === "record") return ".".repeat(row.depth) + String(row.from);
    return row.type === "run" ? `${row.from}-${row.to}` : row.type;
  }).join(" ");
}

test("a run folds, and keeps in view what runs, failed, was opened or was linked to", () => {
  const thought = { ...reply(2), kind: "thought" } as const;
  const run = [
    call(1),
    thought,
    call(3, { status: "failed" }),
    ...calls(4, 6),
    call(7, { status: "running" }),
    call(8),
  ];
  expect(rows([...run, reply(9), call(10)])).toBe("1-8 .3 .7 9 10");
  expect(rows(run, { found: 2, folds: { records: [5], runs: [] }, live: true })).toBe("1-8 .2 .3 .5 .7 .8");
  expect(rows(run, { folds: { records: [], runs: [4] } })).toBe("1-8 .1 .2 .3 .4 .5 .6 .7 .8");
  expect(rows(calls(1, 6, { status: "failed" }))).toBe("1-6 .2 .3 .4 .5 .6");
});

test("a subagent's calls go under the call that started it, even after later records", () => {
  const records = [call(1), call(2, { parent: 1 }), reply(3), call(4, { parent: 2, status: "failed" })];
  const all = [...records, call(5, { parent: 1 })];
  expect(rows(all)).toBe("1 .2 ..4 3");
  expect(rows(all, { folds: { records: [1], runs: [] }, endings: [ending(5)] })).toBe("1 .2 ..4 .5 3 ending");
  expect(rows(all.slice(2))).toBe("unloaded unloaded 3 4-5 .4");
  expect(rows([{ ...reply(1), kind: "deleted" }, call(2, { parent: 1 })])).toBe("2");
});

test("a call is nested up to 1,000 records after its subagent's start, and 8 deep", () => {
  expect(rows([call(1), ...calls(2, 1002, { parent: 1 })], { found: 1001 })).toBe("1-1002 .1 ..1001");
  expect(rows([call(1), ...calls(2, 1002, { parent: 1 })], { found: 1002 })).toBe("1-1002 .1002");
  const chain = Array.from({ length: 10 }, (_, n) => call(n + 1, { parent: n }));
  expect(rows(chain.slice(0, 9), { found: 9 })).toMatch(/ \.{8}9$/);
  expect(rows(chain, { found: 10 })).toBe("1-10 .10");
});

test("the marker and a turn's ending each end a run", () => {
  expect(rows(calls(1, 6), { unread: 3, endings: [ending(4)] })).toBe("1-2 unread 3-4 ending 5-6");
});

test("a run of over 200 records or 2 MiB takes several lines", () => {
  expect([rows(calls(1, 200)), rows(calls(1, 201))]).toEqual(["1-200", "1-127 128-201"]);
  const text = "x".repeat(128 << 10);
  expect([rows(calls(1, 16, { text })), rows(calls(1, 17, { text }))]).toEqual(["1-16", "1-7 8-15 16-17"]);
});

test("every record is found in the row that stands for it, loaded or not", () => {
  const layout = layOut([...calls(3, 5), reply(6)], { end: 8, endings: [ending(6)] });
  const indexes = [1, 2, 3, 4, 5, 6, 7, 8].map((from) => layout.indexOf({ key: recordKey(from), from }));
  expect([layout.length, indexes]).toEqual([7, [0, 1, 2, 2, 2, 3, 5, 6]]);
  expect(indexes.map((index) => layout.at(index).from)).toEqual([1, 2, 3, 3, 3, 6, 7, 8]);
});

test("the line counts each file once, and no edit that failed", () => {
  const edit = (...paths: string[]) =>
    ({
      tool: "edit",
      diff: true,
      input: paths.map((path) => `--- ${path}\n+++ ${path}\n@@ -1 +1 @@\n`).join(""),
    }) as const;
  const made = [
    call(1, { title: "Read src/a.rs (1 - 50)" }),
    call(2, { title: "Read src/a.rs (51 - 90)" }),
    ...calls(3, 4),
    call(5, edit("a", "b")),
    call(6, edit("a")),
    call(7, { ...edit("c"), status: "failed" }),
    call(8, { tool: "execute", status: "failed" }),
    call(9, { tool: "execute", status: "pending" }),
  ];
  expect(describeCalls(made)).toEqual({ done: "Read 3 files, edited 2, ran 1 command, 1 running", failed: "2 failed" });
  expect(describeCalls(made.slice(5, 6))).toEqual({ done: "Edited 1 file", failed: "" });
});

test.each([
  [200, null, "1 sec"],
  [59_600, 0.004, "1 min · under $0.01"],
  [134_000, 0.42, "2 min 14 sec · $0.42"],
  [3_725_000, null, "1 hr 2 min"],
  [null, 3, "$3.00"],
])("a turn of %s ms that cost %s reads %s", (milliseconds, amount, figures) => {
  expect(figuresOf(ending(1, { milliseconds, cost: amount ? { amount, currency: "USD" } : null }))).toBe(figures);
});
