// A workspace on another machine.

import { randomBytes } from "node:crypto";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect, PHONE } from "./rig";
import { inspect } from "./rig/inspect";
import { Sshd } from "./rig/sshd";

const test = base.extend<{ sshd: Sshd }>({
  async sshd({ host }, use) {
    const sshd = new Sshd(host);
    await sshd.listen();
    // Only that machine has this agent.
    host.agents.deckhand = { command: "~/deckhand", args: host.agents.scripted?.args ?? [] };
    await host.stop();
    await host.start();
    await use(sshd);
    sshd.close();
  },
});

test("an admin adds a folder on another machine, and its own agent works there", async ({ sshd, host, newDevice }) => {
  host.write("skiff/home/code/charts/x");
  symlinkSync(process.execPath, join(host.root, "skiff/home/deckhand"));
  const tab = await newDevice(PHONE);
  await tab.go("#/host");
  await tab.page.getByLabel("Machine").selectOption("skiff");
  await expect(tab.page.getByLabel("Folder on skiff")).toBeVisible();
  await tab.button("Browse folders").click();
  await expect(tab.dialog).toContainText("Choose a folder on skiff");
  for (const step of ["code", "charts", "Add charts"]) await tab.button(step).click();
  await expect(tab.dialog).toBeHidden();
  await expect(tab.page.getByRole("main")).toContainText("charts on skiff");
  await inspect(tab, "phone-ssh-workspaces");
  await tab.page.setViewportSize({ width: 1440, height: 900 });
  await inspect(tab, "desktop-ssh-workspaces");

  await tab.go("#/new");
  const choice = (name: string) => tab.page.getByRole("radio", { name });
  await expect(choice("scripted")).toBeVisible();
  await expect(choice("deckhand")).toBeHidden();
  await choice("charts on skiff").check();
  await choice("deckhand").check();
  await tab.button("Start").click();
  await tab.composer.fill("env HOME");
  await tab.button("Send").click();
  await expect(tab.page.getByRole("main")).toContainText(`HOME=${host.root}/skiff/home`);

  sshd.close();
  await tab.page.setViewportSize(PHONE.viewport);
  await tab.go("#/new");
  await expect(tab.page.getByRole("main").getByRole("alert").first()).toContainText("skiff");
  await expect(tab.button("Look again")).toBeVisible();
  await inspect(tab, "phone-ssh-unreachable");
});

test("a download and an upload go on when the SSH connection drops", async ({ sshd, host, tab, network }) => {
  const chart = randomBytes(12 << 20);
  host.write("skiff/home/charts/chart.bin", chart);
  await host.cli("workspace", "add", "skiff:~/charts");
  const { page } = tab;
  await page.setViewportSize(PHONE.viewport);
  await page.evaluate(() => (window.showSaveFilePicker = undefined));
  await page.getByRole("list", { name: "Workspaces" }).getByRole("link", { name: "charts" }).click();
  await page.getByRole("tab", { name: "Files" }).click();
  /** The bytes pass through this process, so a transfer cannot end between two readings. */
  async function cutMidway(start: () => Promise<void>) {
    const midway = network.carried + (3 << 20);
    const reached = expect.poll(() => network.carried, { intervals: [10] }).toBeGreaterThan(midway);
    await Promise.all([reached.then(() => sshd.cut()), start()]);
  }

  await tab.button("chart.bin").click();
  const saving = page.waitForEvent("download", { timeout: 60_000 });
  await cutMidway(() => tab.button("Download").click());
  expect(readFileSync(await (await saving).path()).equals(chart)).toBe(true);

  await tab.button("Back to the list").click();
  host.write("phone/sent.bin", chart);
  await cutMidway(() => page.locator("input[type=file]").setInputFiles(join(host.root, "phone/sent.bin")));
  await expect(tab.button("sent.bin")).toBeVisible({ timeout: 60_000 });
  expect(readFileSync(join(host.root, "skiff/home/charts/sent.bin")).equals(chart)).toBe(true);
  expect((await tab.requests("transfer.write")).length).toBeGreaterThan(1);
});
