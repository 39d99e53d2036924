// Sending later, continuing after a usage limit, and schedules.

import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";

test.use({ ...PHONE, timezoneId: "America/New_York" });

test("a message is sent later, and its time survives an edit and can be changed", async ({ tab, host, network }) => {
  await tab.open(await host.chat());
  await tab.composer.fill("say Good night");
  await tab.button("Send later").click();
  for (const [time, cause] of [
    ["2020-01-01T07:30", "in the past"],
    ["2030-11-03T01:30", "happens twice"],
  ] as const) {
    await tab.dialog.getByLabel("Date and time").fill(time);
    await tab.button("Add to the queue").click();
    await expect(tab.dialog.getByRole("alert")).toContainText(cause);
  }
  await inspect(tab, "phone-send-later");
  await tab.dialog.getByLabel("Date and time").fill("2100-07-01T07:30");
  network.down();
  await tab.button("Add to the queue").click();
  await tab.button("Move to message box").click();
  await expect(tab.composer).toHaveValue("say Good night");
  network.up();
  await expect(tab.page.getByRole("button", { name: /^Sends on Jul 1, 2100.*Remove the time/ })).toBeVisible();
  await tab.send("say Good morning");
  await expect(tab.queue).toContainText(/Sends on Jul 1, 2100, 7:30\sAM/);
  await expect(tab.composer).toBeEmpty();

  await tab.send("say First");
  await expect(tab.records("agent")).toHaveText(["First"]);
  await tab.page.reload();
  await tab.button("Change time").click();
  await tab.button("In 4 hours").click();
  await tab.button("Save").click();
  await expect(tab.queue).not.toContainText("2100");
  await tab.button("Send now").click();
  await expect(tab.records("agent")).toHaveText(["First", "Good morning"]);
});

test("a limited conversation shows its usage, and continues at the reset or at a chosen time", async ({
  tab,
  host,
}) => {
  const id = await host.chat("fail Usage limit reached");
  await tab.open(id);
  await tab.button("Continue later").click();
  await tab.button("Add to the queue").click();
  await expect(tab.queue).toContainText("Continues after the limit");
  await tab.button("Remove").click();
  await tab.button("Remove", tab.dialog).click();
  await expect(tab.queue).toHaveCount(0);

  const limit = { status: "rejected", resetsAt: 4_118_126_400, rateLimitType: "five_hour" };
  const usage = { sessionUpdate: "usage_update", used: 1, size: 4, _meta: { "_claude/rateLimit": limit } };
  await host.send(id, `notify ${JSON.stringify(usage)}\nfail You've hit your limit`);
  await expect(tab.button("Continue when the limit resets")).toBeVisible();
  await inspect(tab, "phone-limited");
  await tab.button("Continue when the limit resets").click();
  await expect(tab.queue).toContainText("Continues after the limit, on Jul 1, 2100");
  await tab.page.getByTitle("Usage").click();
  await expect(tab.dialog).toContainText(/Context25%.*5-hour limit100%The limit resets on Jul 1, 2100/);
  await inspect(tab, "phone-usage");
});

test("a schedule is added, run, paused and removed", async ({ tab, host }) => {
  await host.chat("say Hello");
  await tab.page.getByRole("link", { name: "Schedules" }).click();
  await tab.page.getByRole("link", { name: "New schedule" }).click();
  const next = tab.page.getByRole("list", { name: "Next runs" }).getByRole("listitem");
  await tab.page.getByLabel("Prompt").fill("settings");
  await tab.page.getByLabel("Repeat").selectOption("Custom (cron)");
  await tab.page.getByLabel("Cron expression").fill("0 7 30 2 *");
  await expect(tab.page.getByRole("alert")).toContainText("would never run");
  await tab.page.getByLabel("Repeat").selectOption("Every week");
  await tab.page.getByLabel("Time", { exact: true }).fill("06:15");
  await tab.page.getByRole("combobox", { name: "Model" }).selectOption("Large");
  await tab.page.reload();
  await expect(next).toHaveText(Array<RegExp>(3).fill(/^Mon, .* 6:15\sAM$/));
  await inspect(tab, "phone-new-schedule");
  await tab.button("Add schedule").dblclick();

  const card = tab.page.getByRole("article", { name: "settings" });
  await expect(card).toContainText(/Every Monday at 6:15\sAM America\/New_York/);
  await tab.button("Pause").click();
  await expect(next).toHaveCount(0);
  await tab.button("Run now").click();
  await card.getByRole("link", { name: "Finished" }).click();
  await expect(tab.records("agent")).toHaveText("Using large in ask mode");
  await tab.page.goBack();
  await tab.button("Resume").click();
  await expect(next).toHaveCount(3);
  await inspect(tab, "phone-schedules");
  await tab.button("Remove").click();
  await tab.button("Remove", tab.dialog).click();
  await expect(tab.heading("Nothing is scheduled")).toBeVisible();
});
