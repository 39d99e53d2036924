// Tests that a message sent on a bad network is never lost or duplicated.

import { randomBytes } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { expect, test } from "./rig";

test.describe("with the page kept for offline use", () => {
  test.use({ serviceWorkers: "allow" });

  test("after a lost reply and a reload, the host is asked and the message is not sent again", async ({
    tab,
    host,
    network,
  }) => {
    await tab.open(await host.chat());
    await tab.page.evaluate(() => navigator.serviceWorker.ready);
    // A message cannot leave until the list has told the page its workspace.
    await expect(tab.listed("Recent")).toHaveCount(1);
    network.dropReplies();
    network.refuseNew();
    await tab.send("say Once");
    await expect.poll(host.prompts).toEqual(["say Once"]);
    await expect(tab.unsent).toContainText("say Once");
    network.cut();
    await tab.page.reload();
    await expect(tab.unsent).toContainText("Will check whether the host got it");
    network.up();
    await expect(tab.records()).toHaveText(["say Once", "Once"]);
    await expect.poll(() => tab.stored("outbox")).toEqual([]);
    expect(await tab.requests("chat.message", "chat.send")).toMatchObject([{ method: "chat.message" }]);
  });
});

test("a link that dies silently is noticed, a message goes once, and a discarded one leaves nothing", async ({
  tab,
  host,
  network,
}) => {
  await tab.open(await host.chat());
  await tab.composer.fill("say Once");
  await expect(tab.listed("Recent")).toHaveCount(1);
  await expect(tab.button("Send")).toBeEnabled();
  // The message must leave on the silent link, so no other may replace it before then.
  network.refuseNew();
  network.stall();
  await tab.button("Send").click();
  await expect.poll(() => tab.requests("chat.send")).toHaveLength(1);
  network.up();
  await expect(tab.records()).toHaveText(["say Once", "Once"]);
  const methods = (await tab.requests("chat.message", "chat.send")).map(({ method }) => method);
  expect(methods).toEqual(["chat.send", "chat.message", "chat.send"]);

  const spool = () => readdirSync(`${host.data}/spool`);
  const cutOff = network.stallAfter(100_000).then(() => network.down());
  await tab.send(randomBytes(200_000).toString("base64").replaceAll("A", " "));
  await cutOff;
  expect(spool()).toEqual([expect.stringMatching(/\.part$/)]);
  await tab.button("Discard", tab.unsent).click();
  await tab.button("Discard", tab.dialog).click();
  await expect(tab.dialog).toBeHidden();
  network.up();
  await expect.poll(spool).toEqual([]);
  expect(host.prompts()).toEqual(["say Once"]);
});

test("two tabs share what was written offline, and send it once, in order", async ({ tab, host, newTab, network }) => {
  const id = await host.chat();
  const second = await newTab();
  for (const each of [tab, second]) await each.open(id);
  network.down();
  for (const each of [tab, second]) await each.is("offline");
  await tab.send("say one");
  await expect(second.unsent).toHaveCount(1);
  await second.send("say two");
  await expect(tab.unsent).toHaveCount(2);
  await tab.send("say never");
  await tab.button("Discard", tab.unsent.nth(2)).click();
  await expect(tab.dialog).toContainText("say never");
  await tab.button("Discard", tab.dialog).click();
  await expect(second.unsent).toContainText([/one.*Saved on this device/, /two/]);
  network.up();
  for (const each of [tab, second]) await expect(each.records("agent")).toHaveText(["one", "two"]);
  expect(host.prompts()).toEqual(["say one", "say two"]);
});

test("a message and its file outlive the browser, and go without their conversation being opened", async ({
  launch,
  host,
  network,
}) => {
  const id = await host.chat();
  let tab = await launch();
  await tab.go(await host.invite());
  await tab.is("online");
  await tab.open(id);
  network.down();
  await tab.page
    .locator("input[type=file]")
    .setInputFiles({ name: "log.txt", mimeType: "text/plain", buffer: Buffer.from("high tide") });
  await expect(tab.button("Remove log.txt")).toBeVisible();
  await tab.send("say Survived");
  await expect(tab.unsent).toHaveCount(1);

  tab = await launch();
  network.up();
  await tab.go();
  await expect.poll(host.prompts).toEqual(["say Survived"]);
  expect(JSON.stringify(host.received())).toContain("log.txt");
});

test("a message that storage refuses does not leave, and stays in the composer", async ({ tab, host }) => {
  await tab.open(await host.chat());
  await tab.page.evaluate(() => {
    IDBObjectStore.prototype.add = () => {
      throw new DOMException("The disk is full.", "QuotaExceededError");
    };
  });
  await tab.send("say Kept");
  await expect(tab.page.getByRole("alert")).toContainText("The disk is full.");
  await expect(tab.composer).toHaveValue("say Kept");
  expect(await tab.requests("chat.send")).toEqual([]);
});

test("a message written under another epoch waits for the person's decision", async ({ tab, host, network }) => {
  await tab.open(await host.chat());
  network.down();
  await tab.is("offline");
  for (const text of ["say Again", "say Reworded"]) await tab.send(text);
  await expect(tab.unsent).toHaveCount(2);
  for (const message of await tab.stored<object>("outbox"))
    await tab.store("outbox", { ...message, epoch: "before a restore" });
  network.up();
  await expect(tab.unsent).toContainText([/history was replaced/, /history was replaced/]);
  expect(await tab.requests("chat.send")).toEqual([]);

  await tab.button("Move to message box", tab.unsent.last()).click();
  await expect(tab.composer).toHaveValue("say Reworded");
  await tab.button("Send again").click();
  await expect(tab.records()).toHaveText(["say Again", "Again"]);
});

test("when the host's log is replaced, the cache goes and unsent text stays", async ({ tab, host }) => {
  await tab.open(await host.chat("say Old history"));
  await expect.poll(() => tab.stored("records")).toHaveLength(2);
  await host.stop();
  await tab.is("offline");
  await tab.send("Worth keeping");
  rmSync(`${host.data}/log`, { recursive: true });
  await host.start();
  await expect(tab.heading("The host doesn’t know this browser")).toBeVisible();
  await tab.go(await host.invite());
  await expect(tab.unsent).toContainText(/Worth keeping.*history was replaced/);
  await expect.poll(() => tab.stored("records")).toEqual([]);
  expect(await tab.requests("chat.send")).toEqual([]);
});

test("a message for a conversation that was deleted meanwhile is kept, in the inbox", async ({
  tab,
  host,
  network,
}) => {
  const id = await host.chat();
  await tab.open(id);
  network.down();
  await tab.is("offline");
  await tab.send("Worth keeping");
  await host.cli("chat", "delete", id);
  network.up();
  await expect(tab.heading("This conversation is gone")).toBeVisible();
  await tab.go("#/inbox");
  await expect(tab.unsent).toContainText(/Worth keeping.*Not sent/);
});
