// Tests delegation: turning it on, the child conversations that it starts, and revoking it.

import { expect, test } from "./rig";
import { mcp } from "./rig/host";
import type { Tab } from "./rig/tab";

const strip = ({ page }: Tab) => page.getByRole("group", { name: "Delegation" });
const standing = (tab: Tab) => tab.dialog.getByRole("status").locator("strong");

async function openSheet(tab: Tab) {
  await tab.button("Conversation actions").click();
  await tab.button("Delegation").click();
}

async function turnOn(tab: Tab) {
  await openSheet(tab);
  await expect(standing(tab)).toHaveText("Off");
  await tab.button("Turn on").click();
  await expect(standing(tab)).toHaveText("On");
}

test("a child is an ordinary conversation, linked both ways, that can't delegate", async ({ tab, host }) => {
  await tab.open(await host.chat("Survey the harbour"));
  await expect(strip(tab)).toBeHidden();
  await turnOn(tab);
  await tab.button("Close").click();
  await tab.send(mcp("delegate_start", { task: "Count the buoys" }));
  await expect(tab.list.getByRole("link", { name: /Count the buoys/ })).toContainText("Delegated");

  await strip(tab).getByRole("link", { name: "Count the buoys" }).click();
  await expect(tab.heading("Count the buoys")).toBeVisible();
  await expect(tab.records("agent")).toContainText("You said: Count the buoys");
  const child = tab.page.url().split("/").at(-1);
  await tab.button("Conversation actions").click();
  await expect(tab.button("Rename")).toBeVisible();
  await expect(tab.button("Delegation")).toBeHidden();
  await tab.button("Close").click();

  await strip(tab).getByRole("link", { name: "Delegated by Survey the harbour" }).click();
  await expect(tab.heading("Survey the harbour")).toBeVisible();
  await tab.send(mcp("delegate_result", { child }));
  await expect(tab.records("agent").last()).toContainText("You said: Count the buoys");
  await tab.button("Delegation on").click();
  await tab.button("Revoke").click();
  await expect(standing(tab)).toHaveText("Revoked");
  await expect(tab.dialog.getByRole("link")).toContainText("Count the buoys");
});

test("delegation is shown as revoked only once the host has confirmed it", async ({
  tab,
  host,
  network,
  newDevice,
}) => {
  const id = await host.chat("Survey the harbour");
  const other = await newDevice({ scope: "read" });
  await Promise.all([tab.open(id), other.open(id)]);
  await turnOn(tab);
  await other.button("Delegation on").click();
  await expect(other.dialog).toContainText("needs the “Run agents” permission");

  network.down();
  await expect(standing(tab)).toHaveText("Not known");
  await tab.button("Revoke").click();
  await expect(standing(tab)).toHaveText("Not revoked yet");
  await tab.button("Close").click();
  await expect(strip(tab)).toHaveText("Delegation not revoked yet");
  await expect(standing(other)).toHaveText("On");

  network.up();
  await expect(standing(other)).toHaveText("Off");
  await openSheet(tab);
  await expect(standing(tab)).toHaveText("Revoked");
  await expect(strip(tab)).toBeHidden();
});

test("a revocation whose answer is lost is not called done", async ({ tab, host, network, newDevice }) => {
  const id = await host.chat("Survey the harbour");
  const other = await newDevice();
  await Promise.all([tab.open(id), other.open(id)]);
  await turnOn(tab);
  await expect(strip(other)).toHaveText("Delegation on");
  network.refuseNew();
  network.dropReplies();
  await tab.button("Revoke").click();
  await expect(strip(other)).toBeHidden();
  await expect(standing(tab)).toHaveText("Not revoked yet");
  network.up();
  network.cut();
  await expect(standing(tab)).toHaveText("Revoked");
});
