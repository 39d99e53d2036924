// Forking a turn, resending an earlier prompt, and continuing with another agent.

import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { publish } from "./rig/git";
import { inspect } from "./rig/inspect";

const DESKTOP = { width: 1280, height: 800 };

test.use({
  ...PHONE,
  setUp: { change: ({ agents }) => void Object.assign(agents, { other: agents.scripted }) },
});

test("a turn is forked, a prompt is resent edited, and another agent takes over", async ({ tab, host }) => {
  const { page, dialog } = tab;
  const conversations = async () => (await host.cli("chat", "list")).length;
  publish(host);
  host.write("agent/start", "forks");
  host.write("chart.txt", "high water");
  const id = await host.chat("touch one\nreply First");
  await host.cli("chat", "send", id, "touch two\nreply Second", "--attach", join(host.root, "chart.txt"));
  await host.cli("chat", "wait", id);
  await tab.open(id);

  await tab.button("Fork from here").first().click();
  await dialog.getByLabel("In a new worktree").check();
  await dialog.getByLabel("New branch").fill("again");
  await inspect(tab, "fork-turn");
  await tab.button("Fork").dblclick();
  await expect(tab.records("notice")).toContainText("its own full copy");
  await expect(tab.records("agent")).toHaveText(["First"]);
  expect(["one", "two"].map((name) => host.read(`harbour.worktrees/again/${name}`))).toEqual(["", undefined]);
  expect(await conversations()).toBe(2);
  await page.getByRole("link", { name: /^Forked from/ }).click();

  async function editSecondPrompt() {
    await tab.records("user").filter({ hasText: "touch two" }).locator(".record-menu").click();
    await tab.button("Edit and resend").click();
  }
  await editSecondPrompt();
  await dialog.getByLabel("First message").fill("touch dos\nreply Segundo");
  await dialog.getByLabel("Undo first").check();
  await page.reload();
  await editSecondPrompt();
  await expect(dialog.getByLabel("First message")).toHaveValue("touch dos\nreply Segundo");
  await expect(dialog.getByLabel("In a new worktree")).toBeVisible();
  await inspect(tab, "fork-edit");
  await tab.button("Review the undo").click();
  await tab.button("Undo and resend").click();
  await expect(tab.records("agent")).toHaveText(["First", "Segundo"]);
  expect(["one", "two", "dos"].map((name) => host.read(`harbour/${name}`))).toEqual(["", undefined, ""]);
  expect(JSON.stringify(host.received().at(-1))).toContain("high water");

  await tab.send("fail usage limit reached");
  await expect(tab.button("Continue with another agent")).toBeVisible();
  await inspect(tab, "fork-limited");
  await page.setViewportSize(DESKTOP);
  await tab.button("Continue with another agent").click();
  await expect(dialog.getByRole("combobox")).toHaveValue("other");
  await inspect(tab, "fork-continue-desktop");
  await tab.button("Continue", dialog).click();
  await expect(tab.records("notice").last()).toContainText("with a recap");
  await expect(tab.records("agent").last()).toContainText("You said: Continue from where you left off.");
  expect(await conversations()).toBe(4);
});
