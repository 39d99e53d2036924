// Tests taking over the browser and handing it back, including across lost links.

import { afterEach, expect, test, vi } from "vitest";
import type { BrowserState, Holder } from "../../core/protocol/types";
import { Peer } from "../../testing/peer";
import { Connection } from "../../core/tunnel/connection";
import { RemoteBrowser } from "./remote";

const WORKSPACE = "workspace";
const CHAT = "chat";
const ASK = "ask";
const TEXT = { type: "text", text: "maré" } as const;

function status(asking: boolean, holder: Holder | null = null): BrowserState {
  const hand = asking ? { ask: ASK, task: "Sign in" } : null;
  const prompts = { dialog: null, sign_in: null, chooser: null, downloads: [], problem: null };
  const desk = { conversation: CHAT, tabs: [], current: null, ...prompts, hand, parked: asking };
  return { phase: "running", holder, desks: [desk], sites: [] };
}

let connection: Connection;
afterEach(() => connection.disconnect());

/** Sets up a tab that watches a desk whose agent has asked for help, and sends its request to take over. */
async function taking() {
  const kept = new Map<string, string>();
  vi.stubGlobal("sessionStorage", { getItem: kept.get.bind(kept), setItem: kept.set.bind(kept) });
  const peer = new Peer();
  connection = new Connection(peer.dial);
  connection.connect();
  const remote = new RemoteBrowser(connection, WORKSPACE);
  remote.follow();
  remote.watch(CHAT, () => Promise.resolve());

  async function answerFeeds(state: BrowserState) {
    (await peer.next("browser.watch")).reply({ type: "watching" });
    (await peer.next("browser.status")).reply(state);
  }
  await answerFeeds(status(true));
  remote.take(CHAT);
  return { peer, remote, answerFeeds, take: await peer.next("browser.take") };
}

async function driving() {
  const rig = await taking();
  rig.take.reply(null);
  return { ...rig, inputs: await rig.peer.next("browser.input") };
}

test("a refused take says why, and is not tried again", async () => {
  const { remote, take } = await taking();
  take.refuse("held");
  await expect.poll(remote.state.getState).toMatchObject({ intent: undefined, warning: { code: "held" } });
});

test("a lost link resumes the hold, and nothing typed is sent twice or late", async () => {
  const { peer, remote, answerFeeds, take, inputs } = await driving();
  remote.send(TEXT);
  expect(inputs.messages).toEqual([TEXT]);
  peer.cut();
  remote.send(TEXT);
  await answerFeeds(status(true, { hold: take.id ?? "", name: "Phone", conversation: CHAT, yours: false }));

  const again = await peer.next("browser.take");
  expect(again.params).toMatchObject({ resume: take.id });
  expect(again.id).not.toBe(take.id);
  again.reply(null);
  expect((await peer.next("browser.input")).messages).toEqual([]);
  expect(remote.state.getState()).toMatchObject({ driving: true, warning: "dropped" });
});

test("the hold is not retaken if its ask was answered during the outage", async () => {
  const { peer, remote, answerFeeds } = await driving();
  peer.cut();
  await answerFeeds(status(false));
  await expect.poll(remote.state.getState).toMatchObject({ intent: undefined, driving: false });
  expect(peer.calls.filter(({ method }) => method === "browser.take")).toHaveLength(1);
});

test("Done waits for the last inputs", async () => {
  const { peer, remote, inputs } = await driving();
  remote.send(TEXT);
  const handed = remote.handBack(true);
  await new Promise((resolve) => setTimeout(resolve));
  expect(peer.calls.at(-1)).toBe(inputs);
  inputs.reply({ count: 1, refused: null });
  const release = await peer.next("browser.release");
  expect(release.params).toEqual({ workspace: WORKSPACE, done: true });
  release.reply(null);
  await handed;
});

test("Done does not answer the ask if the last inputs may be lost", async () => {
  const { peer, remote, inputs } = await driving();
  remote.send(TEXT);
  const handed = remote.handBack(true);
  peer.cut();
  await handed;
  expect(remote.state.getState()).toMatchObject({ intent: { ask: ASK }, warning: "dropped" });
  expect(peer.calls.at(-1)).toBe(inputs);
});

test("Done still answers when the hold ends just before it", async () => {
  const { peer, remote } = await driving();
  const handed = remote.handBack(true);
  (await peer.next("browser.release")).refuse("not_holder");
  const answer = await peer.next("ask.answer");
  expect(answer.params).toEqual({ conversation: CHAT, ask: ASK, option: "done" });
  answer.refuse("ask_closed");
  await handed;
});

test("releasing a hold that has just ended does not answer the ask", async () => {
  const { peer, remote } = await driving();
  const handed = remote.handBack(false);
  const release = await peer.next("browser.release");
  release.refuse("not_holder");
  await handed;
  expect(peer.calls.at(-1)).toBe(release);
});

test("wheel events are coalesced while the host lags, and are sent before a later key", async () => {
  const { remote, inputs } = await driving();
  const wheel = (dy: number) => ({ type: "wheel", x: 1, y: 1, dx: 0, dy }) as const;
  for (let turn = 0; turn < 10; turn++) remote.send(wheel(5));
  remote.send(TEXT);
  expect(inputs.messages).toEqual([wheel(5), wheel(5), wheel(5), wheel(5), wheel(30), TEXT]);
});
