// Tests what components render at each limit in docs/limits.md, and one past it. Host queries are mocked.

import type { ReactNode } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test, vi } from "vitest";
import type { ActorInfo, LoggedEvent, StateChange } from "./core/protocol/types";
import { Storage } from "./core/storage/database";
import { DraftEditor } from "./core/sync/draft";
import { Host } from "./core/sync/host";
import { Transcript } from "./core/sync/transcript";
import { Mailbox } from "./debug/inspector/Messages";
import { Totals } from "./debug/inspector/Totals";
import { Branches } from "./features/changes/Branches";
import { FileDiff } from "./features/changes/FileDiff";
import type { Git, Opened } from "./features/changes/git";
import { Commits } from "./features/changes/History";
import { ToolDiff } from "./features/changes/ToolDiff";
import { useSuggestions } from "./features/composer/useSuggestions";
import { useHost, useQuery } from "./features/host/hooks";
import { usePolledQuery } from "./features/host/usePolledQuery";
import "./testing/browser";
import { Chain } from "./debug/timeline/Chain";
import { summarise } from "./debug/timeline/events";
import { PastState } from "./debug/timeline/PastState";
import { useLatest } from "./debug/workbench/useLatest";
import { Attached } from "./features/transcript/Attached";
import { TranscriptContext, TranscriptScope } from "./features/transcript/context";
import { HOST, Peer } from "./testing/peer";
import { several } from "./testing/several";

vi.mock("./features/host/hooks");
vi.mock("./features/host/usePolledQuery", () => ({ usePolledQuery: vi.fn(() => ({})) }));
vi.mock("./debug/workbench/useLatest");
vi.setConfig({ testTimeout: 60_000 });

const EVENT = { stream: "access", revision: 2, command: "c", time: "2026-01-01T00:00:00Z", data: {} } as LoggedEvent;
const GIT = { workspace: "w", version: 0, pollEvery: 5 } as Git;

const host = async () => new Host(HOST, await Storage.open(), new Peer().dial);
const answer = (value: unknown) => vi.mocked(useQuery).mockReturnValue({ value } as never);

/** Counts how often each of `marks` occurs in the rendered HTML. */
function counts(node: ReactNode, ...marks: string[]): number[] {
  const html = renderToStaticMarkup(node);
  return marks.map((mark) => html.split(mark).length - 1);
}

function pastState(changes: StateChange[]) {
  vi.mocked(useLatest).mockReturnValue({ value: { state: {}, changes }, stale: false });
  return <PastState moment={EVENT} />;
}

test.for([0, 1])("100 branches, with %i too many", (over) => {
  answer(several(100 + over, (n) => ({ name: `b${n}` })));
  const branches = <Branches git={GIT} canSwitch onClose={vi.fn()} />;
  expect(counts(branches, "menu-item", "There are more.")).toEqual([100, over]);
});

test.for([
  [1_950, "Show more"],
  [2_000, "For older commits"],
] as const)("after %i commits comes “%s”", ([shown, next]) => {
  answer(several(50, (n) => ({ id: String(n), subject: "", author: "", time: EVENT.time })));
  const page = <Commits skip={shown - 50} git={GIT} onOpen={vi.fn()} />;
  expect(counts(page, 'class="commit"', next)).toEqual([50, 1]);
});

test.for([0, 1])("a diff of 32 Ki characters that keeps up with its file, with %i too many", async (over) => {
  vi.mocked(useHost).mockReturnValue(await host());
  answer({ text: "x".repeat((32 << 10) + over) });
  const file = { path: "a", change: "modified", from: null } as const;
  const opened: Opened = { compare: { type: "unstaged" }, file, siblings: [] };
  counts(<FileDiff git={GIT} opened={opened} onOpen={vi.fn()} />);
  expect(usePolledQuery).toHaveBeenLastCalledWith("git.diff", over ? null : expect.anything(), 5);
});

test.for([0, 1])("5,000 lines of a tool's diff, in groups that get colours, with %i too many", (over) => {
  const text = "+a\n".repeat(5_000 + over);
  expect(counts(<ToolDiff text={text} label="" />, "<code>", "</code><span>+a<", "+a")).toEqual([
    100,
    over,
    5_000 + over,
  ]);
});

test.for([0, 1])("200 events of a chain, with %i too many", (over) => {
  const events = several(200 + over, (position) => ({ ...EVENT, position }));
  vi.mocked(useLatest).mockImplementation((asked) => ({
    value: events.slice(0, (asked as { limit: number }).limit),
    stale: false,
  }));
  expect(counts(<Chain event={EVENT} />, 'class="event"', "See the rest")).toEqual([200, over]);
});

test.for([0, 1])("200 characters of an event in a list, with %i too many", (over) => {
  expect(summarise({ ...EVENT, data: "x".repeat(200 + over) })).toHaveLength(200);
});

test.for([0, 1])("200 changes of a state, with %i too many", (over) => {
  const changes = several(200 + over, (n) => ({ field: `f${n}`, before: 0, after: 1 }));
  expect(counts(pastState(changes), "<ins>", "and 1 more change<")).toEqual([200, over]);
});

test.for([0, 1])("120 characters of a changed value, with %i too many", (over) => {
  const changes = [{ field: "f", before: 0, after: "x".repeat(120 - '""'.length + over) }];
  expect(counts(pastState(changes), "…</ins>")).toEqual([over]);
});

test.for([0, 1])("50 queued messages, with %i too many", (over) => {
  const queued = several(50 + over, () => ({ type: "Send", sender: null, age_ms: 0, summary: "" }));
  const mailbox = <Mailbox actor={{ queued, depth: queued.length } as ActorInfo} />;
  expect(counts(mailbox, "<li ", "1 more")).toEqual([50, over]);
});

test.for([0, 1])("the 15 busiest actors, with %i too many", (over) => {
  const figures = { high_water: 0, handled: 0, ran_us: 0 };
  const actors = several(15 + over, (depth) => ({ ...figures, actor: `a${depth}`, depth }) as ActorInfo);
  const totals = <Totals history={{ actors, time: 0, readings: [] }} />;
  expect(counts(totals, "#/inspector/a", ">a0<")).toEqual([15, 1 - over]);
});

test.for([0, 1])("50 suggestions, with %i too many", async (over) => {
  answer(undefined);
  const editor = new DraftEditor(await host(), "c");
  // Static rendering reads a store's initial state.
  vi.spyOn(editor.draft, "getInitialState").mockReturnValue({ text: "/", mentions: [], attachments: [] });
  const commands = several(50 + over, (n) => ({ name: `c${n}`, description: "", hint: "" }));
  const source = { editor, field: { current: null }, caret: 1, setCaret: vi.fn(), commands };
  const Last = () => useSuggestions(source).items.at(-1)?.text;
  expect(renderToStaticMarkup(<Last />)).toBe("/c49");
});

test.for([0, 1])("a picture of 256 KiB that is fetched unasked, with %i too many", async (over) => {
  vi.mocked(useHost).mockReturnValue({} as never);
  vi.mocked(useQuery).mockImplementation((_, params) => ({ value: params && { data: "" } }) as never);
  const attached = (
    <TranscriptContext value={new TranscriptScope("c", new Transcript(await host(), "c"))}>
      <Attached attachment={{ id: "a", name: "", mime: "image/png", size: (256 << 10) + over }} />
    </TranscriptContext>
  );
  expect(counts(attached, "<img")).toEqual([1 - over]);
});
