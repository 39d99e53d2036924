// What the web client costs on the bad link, with 2,000 conversations. docs/performance.md has the method.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { change } from "../../src/core/tunnel/calls";
import type { Connection } from "../../src/core/tunnel/connection";
import { expect, test } from "../rig";
import { init } from "../rig/git";
import type { Network } from "../rig/network";
import type { Tab } from "../rig/tab";
import { Terminal } from "../rig/terminal";
import { controllerOf } from "./controller";
import { report } from "./report";

const CONVERSATIONS = 2_000;
const CHANGES = 5_000;
const SENDS = 24;
const IDLE_SECONDS = 20;

const seconds = (since: number) => (performance.now() - since) / 1000;

/** Waits for a second in which the link carries no more than a few pings. */
async function settled(network: Network) {
  for (let before = -Infinity; network.carried - before > 300; await sleep(1000)) before = network.carried;
}

async function kilobytesOf(network: Network, work: () => Promise<unknown>) {
  const before = network.carried;
  await work();
  return (network.carried - before) / 1000;
}

async function fill(controller: Connection, workspace: string) {
  let made = 0;
  const make = async () => {
    while (made < CONVERSATIONS) {
      const title = `Look into report ${made++}, about ${randomUUID().slice(0, 13)}`;
      const { id } = await change(controller, "chat.new", { workspace, agent: "scripted" });
      await change(controller, "chat.rename", { conversation: id, title });
    }
  };
  await Promise.all(Array.from({ length: 32 }, make));
}

async function coldLoad(tab: Tab, network: Network, invitation: string) {
  const began = performance.now();
  await tab.page.goto(tab.base + invitation, { waitUntil: "commit" });
  await tab.listed("Recent").first().waitFor();
  report("a cold load, to a usable list", seconds(began), "s", 10);
  await tab.page.evaluate(() => navigator.serviceWorker.ready);
  await settled(network);
}

async function reconnect(what: string, tab: Tab, network: Network) {
  const lists = async () => (await tab.requests("chat.list")).length;
  const before = await lists();
  const size = await kilobytesOf(network, async () => {
    network.cut();
    await expect.poll(lists).toBeGreaterThan(before);
    await settled(network);
  });
  report(`a reconnect with nothing new, ${what}`, size, "kB", 5);
}

async function idle(what: string, tab: Tab, network: Network) {
  await settled(network);
  const size = await kilobytesOf(network, () => sleep(IDLE_SECONDS * 1000));
  report(`an idle page, ${what}`, size / IDLE_SECONDS, "kB/s", 0.2);
  await reconnect(what, tab, network);
}

async function sendThroughCuts(tab: Tab, network: Network) {
  const times = [];
  network.cutRepeatedly({ only: "silence" });
  for (let sent = 0; sent < SENDS; sent++) {
    await tab.send(`say Reply ${sent}.`);
    const began = performance.now();
    await tab.records("agent").getByText(`Reply ${sent}.`).waitFor();
    times.push(seconds(began));
    await sleep((sent % 4) * 1000);
  }
  network.stopCutting();
  times.sort((a, b) => a - b);
  report(`from send to reply, through ${network.cuts} silent cuts (median)`, times[SENDS / 2] ?? NaN, "s");
  report("  the worst", Math.max(...times), "s", 10);
}

/** The link is fast here, because a slow one would merge most of the queue's changes. */
async function growingQueue(tab: Tab, network: Network, controller: Connection, conversation: string, length: number) {
  await change(controller, "chat.send", { conversation, text: "wait never" });
  await tab.open(conversation);
  await settled(network);
  const size = await kilobytesOf(network, async () => {
    for (let count = 0; count < length; count++) {
      await change(controller, "chat.send", { conversation, text: `Then look at report ${count}` });
    }
    await expect(tab.queue).toHaveCount(length);
  });
  report(`a viewer's bytes for a queue of ${length}`, size, "kB");
  return size;
}

test("feeds", async ({ host, network, newTab }) => {
  const controller = await controllerOf(host);
  const [workspace] = await host.cli<{ id: string }>("workspace", "list");
  await fill(controller, workspace?.id ?? "");
  init(host);
  for (let file = 0; file < CHANGES; file++) host.write(`harbour/report-${file}.txt`, `${file}\n`);
  const conversation = await host.chat("say Hello");

  const tab = await newTab();
  network.slow();
  await coldLoad(tab, network, await host.invite());
  await tab.open(conversation);
  await sendThroughCuts(tab, network);
  await tab.send("say Done");
  await tab.records("agent").getByText("Done").waitFor();
  await idle("on a conversation", tab, network);
  await tab.openTool("Changes");
  await tab.button("report-0.txt, New").click();
  await idle("on a diff among 5,000 changes", tab, network);
  await tab.openTool("Files");
  await tab.page.getByText("report-0.txt").filter({ visible: true }).first().click();
  await idle("on a file among 5,000", tab, network);
  await Terminal.open(tab);
  await idle("on a terminal", tab, network);

  network.slow({ roundTripMs: 0, bytesPerSecond: 100e6 });
  const sizes = [];
  for (const length of [100, 1000]) {
    const { id } = await change(controller, "chat.new", { workspace: workspace?.id ?? "", agent: "scripted" });
    sizes.push(await growingQueue(tab, network, controller, id, length));
  }
  report("  ratio", (sizes[1] ?? NaN) / (sizes[0] ?? NaN), "", 11);
  controller.disconnect();
});
