// Tests how the conversation list loads, resumes and is cached.

import { afterEach, expect, test } from "vitest";
import "../../testing/browser";
import { HOST, Peer, welcome } from "../../testing/peer";
import type { Summary } from "../protocol/types";
import { Storage } from "../storage/database";
import type { Dial } from "../tunnel/dial";
import { Host } from "./host";

const stops: (() => void)[] = [];
afterEach(() => stops.splice(0).forEach((stop) => stop()));

const row = (id: string) =>
  ({
    ...{ id, workspace: "w", agent: "a", title: "", state: "idle", queued: 0, blocked: 0, unread: false },
    ...{ archived: false, active: new Date(1e12 - id.charCodeAt(0)).toISOString(), parent: null },
  }) satisfies Summary;

/** Opens the host as a new page would. */
async function load() {
  const peer = new Peer();
  const listing = () => ({ ...welcome(peer.epoch), capabilities: ["chat.list"] });
  const dial: Dial = (outcome) => peer.dial({ ...outcome, opened: (link) => outcome.opened(link, listing()) });
  const host = new Host(HOST, await Storage.open(), dial, listing());
  await host.overview.restore();
  stops.push(host.overview.start(), () => host.connection.disconnect());
  host.connection.connect();
  const shown = () =>
    host.overview.state
      .getState()
      .conversations?.map(({ id }) => id)
      .join("");
  return { peer, cache: host.cache, shown, host };
}

const update = (cursor: string, put: string, more = {}) => ({
  ...{ reset: false, put: put.split("").map(row), removed: [], synced: false, cursor },
  ...more,
});

test("the first part shows at once, and a cut, a reload and a new epoch each resume from the right place", async () => {
  const first = await load();
  (await first.peer.next("chat.list")).reply(update("1", "ab", { reset: true }));
  expect(first.shown()).toBe("ab");
  const { link } = first.host.connection.state.getState();
  const workspace = link && first.host.overview.workspaceOf("c", link);
  (await first.peer.next("chat.watch")).reply(row("c"));
  expect(await workspace).toBe("w");
  first.peer.cut();
  const resumed = await first.peer.next("chat.list");
  resumed.reply(update("2", "c", { removed: ["a"], synced: true }));
  expect([resumed.params, first.shown()]).toEqual([{ after: "1" }, "bc"]);
  await expect.poll(async () => (await first.cache.loadLists())?.cursor).toBe("2");

  const { peer, shown } = await load();
  const reloaded = await peer.next("chat.list");
  reloaded.reply(update("3", "d", { synced: true }));
  expect([reloaded.params, shown()]).toEqual([{ after: "2" }, "bcd"]);
  peer.epoch = "second";
  peer.cut();
  expect([(await peer.next("chat.list")).params, shown()]).toEqual([{}, undefined]);
});

test("a list that was cached without a cursor stays on screen until its replacement is complete", async () => {
  const lists = { epoch: "first", conversations: ["b", "c"].map(row), workspaces: [], agents: [] };
  await (await Storage.open()).database.put("lists", lists, HOST);
  const { peer, cache, shown } = await load();
  const feed = await peer.next("chat.list");
  feed.reply(update("1", "ab", { reset: true }));
  expect([feed.params, shown()]).toEqual([{}, "abc"]);
  await expect.poll(async () => (await cache.loadLists())?.conversations).toHaveLength(3);
  expect((await cache.loadLists())?.cursor).toBeUndefined();
  feed.reply(update("2", "d", { synced: true }));
  expect(shown()).toBe("abd");
});
