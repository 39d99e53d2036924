// Tests an agent's permission requests and questions.

import { expect, test } from "./rig";
import type { Tab } from "./rig/tab";

/** Waits until typed text is in the browser's storage, so that a reload cannot overtake the write. */
const hasStored = (tab: Tab, text: string) =>
  expect.poll(async () => JSON.stringify(await tab.stored("drafts"))).toContain(text);

test("the inbox lists asks raised before the device came, and each option resumes its agent", async ({
  host,
  newDevice,
}) => {
  for (const name of ["a", "b", "c"]) await host.chat(`run touch ${name}`);
  const tab = await newDevice();
  await expect(tab.asks).toHaveCount(3);
  await expect(tab.page).toHaveTitle("(3) Daymark");
  // From the bottom up: a card moves when the one above it goes, and then ignores a click for a moment.
  for (const [name, option] of Object.entries({ c: "Reject", b: "Always allow", a: "Allow" })) {
    await tab.button(option, tab.asks.filter({ hasText: `touch ${name}` })).click();
  }
  await expect(tab.heading("Nothing needs you")).toBeVisible();
  await expect(tab.listed("Recent")).toHaveCount(3);
  expect(["a", "b", "c"].map((name) => host.read(`harbour/${name}`))).toEqual(["", "", undefined]);
});

test("the first answer wins, and a device that answered too late is told", async ({
  tab,
  host,
  newDevice,
  network,
}) => {
  const id = await host.chat("run touch ran");
  const other = await newDevice();
  for (const each of [tab, other]) await each.open(id);
  await expect(tab.button("Allow")).toBeEnabled();
  // The client would otherwise replace the silent link within seconds, and its answer would come first.
  network.refuseNew();
  network.stall();
  await tab.button("Allow").click();
  await other.button("Reject").click();
  await expect(other.asks).toHaveCount(0);
  network.up();
  network.cut();
  await expect(tab.page.getByText("That was already answered")).toBeVisible();
  await expect(tab.asks).toHaveCount(0);
  expect(host.read("harbour/ran")).toBeUndefined();
});

test("an ask raised during an outage appears on reconnecting, and asks reload on waking", async ({
  tab,
  host,
  network,
}) => {
  network.down();
  await host.chat("run true");
  network.up();
  await expect(tab.asks).toHaveCount(1);
  const before = (await tab.requests("ask.watch")).length;
  await tab.setHidden(true);
  await tab.setHidden(false);
  expect(await tab.requests("ask.watch")).toHaveLength(before + 1);
});

test("a denial's note reaches the agent once, though its reply is lost, and blocks nothing", async ({
  tab,
  host,
  network,
}) => {
  await tab.open(await host.chat("run touch ran", "say Queued"));
  await tab.button("Deny with a note").click();
  await tab.page.getByLabel("What should the agent do instead?").fill("say Noted");
  network.dropReplies();
  await tab.button("Deny and send note").click();
  await expect.poll(host.prompts).toContain("say Noted");
  network.cut();
  await expect(tab.records("agent")).toHaveText(["Noted", "Queued"]);
  await expect(tab.records("answer")).toContainText("Denied");
  expect(host.prompts()).toEqual(["run touch ran", "say Noted", "say Queued"]);
  await expect.poll(() => tab.stored("drafts")).toEqual([]);
  await expect(tab.composer).toHaveValue("");
});

test("what is typed for an ask is kept, and goes to the composer when the ask does", async ({
  tab,
  host,
  newDevice,
}) => {
  const id = await host.chat("run touch ran");
  const note = tab.page.getByLabel("What should the agent do instead?");
  await tab.button("Deny with a note").click();
  await note.fill("use the other folder");
  await tab.open(id);
  await expect(note).toHaveValue("use the other folder");
  await tab.composer.fill("half a thought");
  await hasStored(tab, "half a thought");
  await tab.page.reload();
  await expect(note).toHaveValue("use the other folder");

  const other = await newDevice();
  await other.button("Reject").click();
  await expect(tab.composer).toHaveValue("half a thought\n\nuse the other folder");
  await expect(tab.page.getByText("Your text is in that conversation’s message box")).toBeVisible();

  await tab.send("question");
  await tab.asks.getByLabel("Blue").check();
  await tab.asks.getByLabel("Remark").fill("thin");
  await host.stop("SIGTERM");
  await host.start();
  await expect(tab.composer).toHaveValue("Colour: Blue\nRemark: thin");
});

test("an edit says that it rejects the original, which never runs", async ({ tab, host }) => {
  await tab.open(await host.chat("run touch original"));
  await tab.button("Edit").click();
  await expect(tab.asks).toContainText("rejects the original, which never runs");
  await expect(tab.page.getByLabel("Edited version")).toHaveValue("touch original");
  await tab.page.getByLabel("Edited version").fill("touch edited");
  await tab.button("Reject and send edit").click();
  await expect(tab.records("agent")).toContainText("touch edited");
  expect(host.read("harbour/original")).toBeUndefined();
});

test("a permission shows the whole diff, and the whole of a long command", async ({ tab, host }) => {
  await host.chat("edit notes.txt");
  await host.chat(`run echo ${"long ".repeat(20_000)}tail`);
  await expect(tab.asks.first().locator(".removed")).toHaveText("-two");
  await expect(tab.asks.first().locator(".added")).toHaveText("+2");
  await expect(tab.asks.last().getByRole("group", { name: "What the agent wants to do" })).toContainText("long tail");
  await expect(tab.button("Allow", tab.asks.last())).toBeEnabled();
});

test("a question is a form, whose input outlives a reconnect and a reload", async ({ tab, host, network }) => {
  await tab.open(await host.chat("question"));
  await expect(tab.button("Answer")).toBeDisabled();
  for (const choice of ["Blue", "dots", "Yes"]) await tab.asks.getByLabel(choice).check();
  await tab.asks.getByLabel("Coats").fill("2");
  await tab.asks.getByLabel("Remark").fill("<b>thin</b>");
  await hasStored(tab, "<b>thin</b>");
  network.down();
  await expect(tab.button("Answer")).toBeDisabled();
  network.up();
  await tab.page.reload();
  await tab.button("Answer").click();
  // A row is hidden, and so has no inner text, until the list has measured it.
  await expect(tab.records("agent")).toBeVisible();
  const answer = JSON.parse((await tab.records("agent").innerText()).replace("Answer: ", "")) as unknown;
  expect(answer).toEqual({ colour: "blue", extras: ["dots"], coats: 2, glossy: true, remark: "<b>thin</b>" });

  await tab.send("question");
  await tab.button("Decline").click();
  await expect(tab.records("agent").last()).toContainText("decline");
});

test("stopping the agent, or its death, cancels its ask in every tab", async ({ tab, host, newTab }) => {
  const second = await newTab();
  await second.go();
  await tab.open(await host.chat("run true"));
  await expect(second.asks).toHaveCount(1);
  await tab.button("Stop").click();
  await expect(second.asks).toHaveCount(0);

  await tab.send("run true");
  await expect(second.asks).toHaveCount(1);
  process.kill(Number(host.read("agent/starts")?.trim().split("\n").at(-1)), "SIGKILL");
  for (const each of [tab, second]) await expect(each.asks).toHaveCount(0);
  await expect(tab.state).toHaveText("Failed");
});
