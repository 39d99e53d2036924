// The queue, Send now, and turns that end badly.

import { expect, test } from "./rig";

test("devices share one queue, which can be edited and runs with nobody connected", async ({
  tab,
  host,
  newDevice,
}) => {
  const id = await host.chat();
  const other = await newDevice();
  for (const each of [tab, other]) await each.open(id);
  for (const text of ["wait go", "say one", "say two", "say three", "say four"]) await tab.send(text);
  await expect(other.records("user")).toHaveText(["wait go"]);
  await expect(other.queue).toContainText([/one.*Waiting its turn/, /two/, /three/, /four/]);

  await other.button("Remove", other.queue.nth(1)).click();
  await expect(other.dialog).toContainText("say two");
  await other.button("Remove", other.dialog).click();
  await other.button("Edit", other.queue.first()).click();
  await other.dialog.getByRole("textbox").fill("say first");
  await other.button("Save").click();
  await expect(tab.queue).toContainText(["say first", "say three", "say four"]);

  for (const each of [tab, other]) await each.page.close();
  host.write("harbour/go");
  await expect.poll(host.prompts).toEqual(["wait go", "say first", "say three", "say four"]);
});

test("an edit outlives a tap outside and a reload, and one that comes too late goes to the composer", async ({
  tab,
  host,
}) => {
  await tab.open(await host.chat());
  await tab.send("wait a");
  await tab.send("wait b\nsay Unedited");
  await expect(tab.queue).toHaveText([/Unedited/]);
  await tab.button("Edit").click();
  await tab.dialog.getByRole("textbox").fill("say Edited");
  await tab.page.mouse.click(5, 5);
  await expect(tab.dialog).toBeVisible();
  await tab.page.keyboard.press("Escape");
  await expect(tab.queue).toContainText("Your edit is not saved");
  await expect.poll(() => tab.stored("drafts")).toMatchObject([{ text: "say Edited" }]);
  await tab.page.reload();
  await tab.button("Edit").click();
  await expect(tab.dialog.getByRole("textbox")).toHaveValue("say Edited");
  host.write("harbour/a");
  await expect.poll(host.prompts).toHaveLength(2);
  await tab.button("Save").click();
  await expect(tab.dialog.getByRole("alert")).toContainText(/started/);
  await tab.button("Move to message box").click();
  await expect(tab.composer).toHaveValue("say Edited");
  host.write("harbour/b");
  await expect(tab.records("agent")).toHaveText("Unedited");
});

test("Send now waits for the tool call, offers Stop and send, and opens a turn of its own", async ({ tab, host }) => {
  await tab.open(await host.chat());
  await tab.send("say Old\ntool never");
  await expect(tab.records("tool")).toBeVisible();
  await tab.send("say Later");
  await tab.send("say Urgent");
  await tab.button("Send now", tab.queue.filter({ hasText: "Urgent" })).click();
  await expect(tab.queue).toContainText([/Urgent.*once the current step ends/, /Later/]);
  expect(host.prompts()).toHaveLength(1);

  await tab.button("Stop and send").click();
  await expect(tab.records()).toContainText([
    "say Old",
    "Old",
    "Waiting for never",
    "Stopped for a newer message.",
    "say Urgent",
    "Urgent",
    "say Later",
    "Later",
  ]);
});

test("Send now from the composer cancels an open ask", async ({ tab, host }) => {
  await tab.open(await host.chat("run touch ran"));
  await expect(tab.asks).toBeVisible();
  await tab.composer.fill("say Instead");
  await tab.button("Send now").click();
  await expect(tab.records("agent")).toHaveText("Instead");
  await expect(tab.asks).toHaveCount(0);
  expect(host.read("harbour/ran")).toBeUndefined();
});

test("Stop blocks the queue, a new message runs ahead, and Resume queue runs the rest", async ({ tab, host }) => {
  await tab.open(await host.chat());
  await tab.send("wait never");
  await expect(tab.state).toHaveText("Working");
  await tab.send("say Held");
  await expect(tab.queue).toHaveCount(1);
  await tab.button("Stop").click();
  await expect(tab.queue).toContainText("On hold: the turn was stopped");
  await tab.send("say Ahead");
  await expect(tab.records("agent")).toHaveText(["Ahead"]);
  await tab.button("Resume queue").click();
  await expect(tab.records("agent")).toHaveText(["Ahead", "Held"]);
});

test("a turn cut short by stopping the host reads interrupted, and Continue goes on", async ({ tab, host }) => {
  await tab.open(await host.chat());
  await tab.send("wait never");
  await tab.send("say Held");
  await expect.poll(host.prompts).toHaveLength(1);
  await expect(tab.queue).toHaveText([/Held/]);
  await host.stop("SIGTERM");
  await host.start();
  await expect(tab.state).toHaveText("Interrupted");
  await expect(tab.queue).toContainText("On hold: the turn was interrupted");
  await tab.button("Continue").click();
  await expect.poll(host.prompts).toEqual(["wait never", "Continue from where you left off."]);
});

test.describe("with the page kept for offline use", () => {
  test.use({ serviceWorkers: "allow" });

  test("a reload while the host is down shows the queue, and what is written then stays behind it", async ({
    tab,
    host,
  }) => {
    await tab.open(await host.chat());
    for (const text of ["wait never", "say one", "say two"]) await tab.send(text);
    await expect.poll(host.prompts).toHaveLength(1);
    await expect(tab.queue).toHaveText([/one/, /two/]);
    await tab.page.evaluate(() => navigator.serviceWorker.ready);
    await host.stop("SIGTERM");
    await tab.page.reload();
    await expect(tab.queue).toHaveText([/one/, /two/]);
    await tab.send("say three");
    await host.start();
    await expect(tab.page.locator(".waiting")).toHaveText([/one.*On hold/, /two.*On hold/, /three.*Waits for/]);
    await tab.button("Resume queue").click();
    await expect.poll(host.prompts).toEqual(["wait never", "say one", "say two", "say three"]);
  });
});

test("a failure shows the agent's words and blocks the queue, and a rate limit offers to try again", async ({
  tab,
  host,
}) => {
  await tab.open(await host.chat());
  await tab.send("wait go\nfail The kettle is broken");
  await tab.send("say Held");
  await expect(tab.queue).toHaveText([/Held/]);
  host.write("harbour/go");
  await expect(tab.records("notice")).toContainText("The kettle is broken");
  await expect(tab.queue).toContainText("On hold: the agent failed");
  await tab.send("fail Rate limit reached");
  await expect(tab.state).toHaveText("Usage limit");
  await expect(tab.button("Try now")).toBeVisible();
});

test("a prompt sent while the agent starts arrives, and one that hangs can be stopped", async ({ tab, host }) => {
  host.write("agent/start", "hang");
  await tab.open(await host.chat());
  await tab.send("say Arrived");
  await expect(tab.state).toHaveText("Starting");
  await tab.button("Stop").click();
  await expect(tab.queue).toContainText("On hold");
  await tab.button("Resume queue").click();
  await expect(tab.state).toHaveText("Starting");
  host.write("agent/start");
  await expect(tab.records("agent")).toHaveText("Arrived");
});

test("queued messages and drafts stay with their conversation, through a reload too", async ({ tab, host }) => {
  const first = await host.chat();
  const second = await host.chat();
  await tab.open(first);
  await tab.send("wait go");
  await tab.send("say Only here");
  await tab.composer.fill("half a thought");
  await tab.open(second);
  await expect(tab.composer).toHaveValue("");
  host.write("harbour/go");
  await expect.poll(host.prompts).toHaveLength(2);
  expect(await host.cli("chat", "show", second)).toEqual([]);
  await tab.page.reload();
  await tab.open(first);
  await expect(tab.composer).toHaveValue("half a thought");
  await expect(tab.records("agent")).toHaveText("Only here");
});
