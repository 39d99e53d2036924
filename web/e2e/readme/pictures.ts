// Takes the README's screenshots of the real host and client. `scripts/screenshots` runs this.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { LoggedEvent } from "../../src/core/protocol/types";
import { expect, PHONE, test } from "../rig";
import type { Host } from "../rig/host";
import { REPOSITORY } from "../rig/server";
import type { Tab } from "../rig/tab";
import { Timeline } from "../rig/timeline";

function stage(host: Host) {
  host.agents = { scripted: { command: process.execPath, args: [join(import.meta.dirname, "agent.mjs")] } };
  host.folders = ["harbour", "charts", "website"].map((name) => join(host.root, name));
  host.write("harbour/src/tides.rs", readFileSync(join(import.meta.dirname, "before.txt")));
  for (const name of ["charts", "website"]) host.write(`${name}/README.md`);
  const author = ["-c", "user.name=Harbour", "-c", "user.email=harbour@example.com"];
  for (const args of [
    ["init", "-b", "main"],
    ["add", "."],
    [...author, "commit", "-m", "Find the next high water"],
  ]) {
    execFileSync("git", args, { cwd: host.workspace, stdio: "pipe" });
  }
}

async function shoot({ page }: Tab, name: string) {
  expect(await page.locator("body").innerText()).not.toMatch(/daymark-\w{6}/);
  await page.mouse.move(0, 0);
  // Colours and fonts load after the text that they apply to.
  await page.waitForTimeout(3000);
  await page.screenshot({ path: join(REPOSITORY, "docs/images", `${name}.png`), animations: "disabled" });
}

test.use({ setUp: { change: stage } });

test("the README's pictures", async ({ tab, host, newDevice }) => {
  test.setTimeout(400_000);
  const { page } = tab;
  const phone = await newDevice({ ...PHONE, deviceScaleFactor: 2, colorScheme: "dark" });
  const explained = await host.chat("How is a tide predicted?");
  await phone.open(explained);
  await expect(phone.records("agent").locator("math")).toBeVisible();
  await expect(phone.records("agent").getByRole("img", { name: /diagram/i })).toBeVisible();
  await shoot(phone, "phone-reply");

  // The phone is away while the other agents work.
  await phone.page.goto("about:blank");
  const working = await host.chat();
  for (const prompt of ["Port the importer to the new schema", "Then update the changelog"])
    await host.send(working, prompt);
  const [charts] = await host.cli<{ id: string }>("chat", "new", "--agent", "scripted", "--workspace", "charts");
  await host.send(charts?.id ?? "", "Upgrade the chart renderer");
  const id = await host.chat("Fix the tide test that fails in March");
  const release = await host.chat("Cut the 2.4 release");
  const stream = `conversation/${id}`;
  await phone.go();
  await expect(phone.page.getByRole("region", { name: "Since you left" })).toContainText(/tides\.rs.*render\.ts/);
  await shoot(phone, "phone");

  await phone.page.emulateMedia({ colorScheme: "light" });
  await phone.open(release);
  await expect(phone.asks).toBeVisible();
  await shoot(phone, "phone-ask");

  await phone.open(id);
  await expect(tab.listed("Recent").filter({ hasText: "March" })).not.toContainText("Unread");
  await tab.go(`#/c/${id}/changes`);
  await tab.button("src/tides.rs, Modified").click();
  await expect(page.getByText("no_tide_is_lost")).toBeVisible();
  await shoot(tab, "desktop");

  const events = await host.cli<LoggedEvent>("replay", stream);
  await tab.go(`#/timeline/${stream}`);
  const timeline = new Timeline(tab);
  await timeline.seek(events.findLast(({ type }) => type === "TurnEnded")?.revision ?? 0);
  await expect(tab.records("agent")).toHaveCount(1);
  await expect(page.locator(".workbench [aria-busy=true]")).toHaveCount(0);
  await shoot(tab, "timeline");

  await page.emulateMedia({ colorScheme: "dark" });
  await tab.go(`#/inspector/conversation/${working}`);
  await tab.button("Pause").click();
  await expect(tab.button("Resume")).toBeEnabled();
  const mailbox = page.getByRole("region", { name: "Mailbox" }).getByRole("listitem");
  const sent: Promise<void>[] = [];
  // The charts span a minute, so this loop runs for most of one to fill them.
  let waiting = 0;
  for (const move of "++-+++--+-++++---+--++-+--+++-") {
    if (move === "+") sent.push(host.send(working, `Then check the importer against port ${sent.length + 1}`));
    else await tab.button("Step").click();
    await expect(mailbox).toHaveCount((waiting += move === "+" ? 1 : -1));
    await page.waitForTimeout(1300);
  }
  await shoot(tab, "inspector");
  await tab.button("Resume").click();
  await Promise.all(sent);
});
