// Tests when the user counts as having left, and what stays on the card of news.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createStore } from "zustand/vanilla";
import { flushTasks, HOST, Peer } from "../../testing/peer";
import type { Summary } from "../protocol/types";
import { Connection } from "../tunnel/connection";
import { Absence } from "./absence";
import type { OverviewState } from "./overview";

let peer: Peer;
let absence: Absence;
let stop: () => void;
const page = Object.assign(new EventTarget(), { hidden: false });
const lists = createStore<OverviewState>(() => ({}));

const at = (minute: number) => new Date(minute * 60_000).toISOString();
const list = (minute: number, unread = true) =>
  lists.setState({ conversations: [{ id: "a", active: at(minute), unread } as Summary] });
const digest = (conversation: string) => ({ conversation, turns: [], count: 1, first_turn: 1 });
const news = () => absence.news.getState().map(({ conversation }) => conversation);

async function answer(since: string, ...conversations: string[]) {
  const call = await peer.next("chat.digest");
  expect(call.params).toEqual({ since });
  call.reply(conversations.map(digest));
  await flushTasks();
}

beforeEach(() => {
  const stored = new Map<string, string>();
  vi.useFakeTimers({ toFake: ["Date"] });
  vi.stubGlobal("localStorage", { getItem: stored.get.bind(stored), setItem: stored.set.bind(stored) });
  vi.stubGlobal("document", page);
  vi.stubGlobal("addEventListener", page.addEventListener.bind(page));
  peer = new Peer();
  const connection = new Connection(peer.dial);
  connection.connect();
  list(1);
  absence = new Absence(HOST, connection, { state: lists });
  const stopAbsence = absence.start();
  stop = () => {
    stopAbsence();
    connection.disconnect();
  };
});
afterEach(() => {
  stop();
  vi.unstubAllGlobals();
  vi.useRealTimers();
});

test("a visible page counts as left after five minutes without input", async () => {
  vi.advanceTimersByTime(5 * 60_000);
  list(2);
  page.dispatchEvent(new Event("pointermove"));
  await flushTasks();
  peer.expectMethods([]);
  vi.advanceTimersByTime(5 * 60_000 + 1);
  list(3);
  page.dispatchEvent(new Event("pointermove"));
  await answer(at(2), "a");
  expect(news()).toEqual(["a"]);
});

test("news leaves once it is read, and what ends while the user is here does not join it", async () => {
  page.hidden = true;
  list(2);
  page.hidden = false;
  page.dispatchEvent(new Event("visibilitychange"));
  await answer(at(1), "a");
  // The rows of new news are noted by asking once more.
  await answer(at(1), "a", "b");
  expect(news()).toEqual(["a"]);
  list(2, false);
  await answer(at(1), "b");
  expect(news()).toEqual([]);
  page.dispatchEvent(new Event("visibilitychange"));
  await answer(at(2));
});
