// The list of conversations, and what can be done to one.

import { readFileSync } from "node:fs";
import { expect, test } from "./rig";

test("the list shows running, needs-you and unread live, and seeing clears unread everywhere", async ({
  tab,
  host,
  newDevice,
}) => {
  const id = await host.chat();
  const other = await newDevice();
  await host.send(id, "wait go\nrun true");
  await expect(tab.listed("Working")).toContainText("wait go");
  host.write("harbour/go");
  await expect(tab.listed("Needs you")).toContainText("wait go");
  await other.button("Allow").click();
  await expect(tab.listed("Recent")).toContainText("Unread");

  await other.setHidden(true);
  await other.open(id);
  await expect(other.state).toHaveText("Idle");
  expect(await other.requests("chat.see")).toEqual([]);
  await other.setHidden(false);
  await expect(tab.listed("Recent")).not.toContainText("Unread");
});

test("rename, export, archive and delete show on another device", async ({ tab, host, newDevice }) => {
  const id = await host.chat("say Low water at **noon**");
  const second = await newDevice();
  for (const each of [second, tab]) await each.open(id);
  await second.composer.fill("Half a thought");
  await tab.page.bringToFront();
  const choose = async (action: string) => {
    await tab.button("Conversation actions").click();
    await tab.button(action).click();
  };

  await choose("Rename");
  await tab.page.getByLabel("Title").fill("<i>Tides</i> $t(app.name)");
  await tab.button("Save").click();
  await expect(second.listed("Recent")).toContainText("<i>Tides</i> $t(app.name)");

  const saving = tab.page.waitForEvent("download");
  await choose("Export as Markdown");
  expect(readFileSync(await (await saving).path(), "utf8")).toContain("Low water at **noon**");

  await choose("Archive");
  await expect(second.listed("Recent")).toHaveCount(0);
  await second.list.getByText("Archived").click();
  await expect(second.list.getByRole("link", { name: "Tides" })).toBeVisible();

  await expect.poll(() => tab.stored("records")).not.toEqual([]);
  await choose("Delete");
  await tab.button("Delete").click();
  await expect(second.heading("This conversation is gone")).toBeVisible();
  await expect(second.page.getByLabel("What you were writing")).toHaveValue("Half a thought");
  await expect(second.heading("No conversations yet")).toBeVisible();
  await expect.poll(() => tab.stored("records")).toEqual([]);
});
