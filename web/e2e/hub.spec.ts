// Hosts through a hub: enrolling, working, losing the hub, and being disabled or revoked.

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { mcp, type Host } from "./rig/host";
import { expect, test } from "./rig/hubFixtures";
import { Panel } from "./rig/panel";
import { SPOTS } from "./rig/site";
import { Tab } from "./rig/tab";
import { Terminal } from "./rig/terminal";
import type { Visitor } from "./rig/visitor";

test.describe.configure({ timeout: 180_000 });

async function upload(tab: Visitor, host: Host) {
  const buffer = randomBytes(3 << 20);
  const path = join(host.workspace, "chart.bin");
  await tab.openTool("Files");
  const chooser = tab.page.getByRole("tabpanel", { name: "Files" }).locator("input[type=file]");
  await chooser.setInputFiles({ name: "chart.bin", mimeType: "application/octet-stream", buffer });
  await expect.poll(() => existsSync(path) && readFileSync(path).equals(buffer)).toBe(true);
}

test("two hosts enroll, and each tab keeps to its own", async ({ owner, desk, newHost, visit }) => {
  const loft = await newHost();
  const second = await visit();
  const { said, done } = await loft.begin("enroll", owner.base, "--name", "loft");
  for (const code of ["BBBB-BBBB", said.code.toLowerCase()]) {
    await owner.page.bringToFront();
    await owner.page.getByLabel("Code or link").fill(code);
    await owner.button("Continue").click();
    if (code !== "BBBB-BBBB") break;
    await expect(owner.alert).toContainText("No one is waiting with that code");
    await owner.button("Close").click();
  }
  await owner.button("Approve").click();
  await done;
  for (const name of ["desk", "loft"]) await expect(owner.machine(name)).toContainText("Online");

  await owner.page.getByLabel("Code or link").fill(owner.base + (await desk.invite()));
  await owner.button("Continue").click();
  await owner.is("online");
  await second.pair(loft);
  for (const [tab, host, word] of [
    [owner, desk, "Ebb"],
    [second, loft, "Flow"],
  ] as const) {
    await tab.open(await host.chat());
    await tab.page.reload();
    await tab.send(`say ${word}`);
    await expect(tab.records("agent")).toHaveText(word);
    expect(host.prompts()).toEqual([`say ${word}`]);
  }

  await second.link("Machines").click();
  await expect(second.machine("loft")).toContainText("This tab");
  await second.openMachine("desk");
  await expect(second.page.locator(".presence")).toHaveText("desk");
  await expect(second.listed("Recent")).toHaveText([/Flow/, /Ebb/]);
});

test("a terminal, an upload and a browser's take-over work through the hub", async ({ owner, desk, site }) => {
  await owner.pair(desk);
  expect(await (await Terminal.open(owner)).ask("$PWD")).toBe(desk.workspace);
  await upload(owner, desk);

  const panel = new Panel(owner);
  const steps = [mcp("browser_open", { url: site.url("probe") }), mcp("browser_ask_owner", { task: "Type" })];
  await owner.open(await desk.chat(steps.join("\n")));
  await owner.button("Take over").click();
  await panel.says(/^You are in control/);
  await panel.shows("probe");
  await panel.fitted();
  await panel.click(SPOTS.field);
  await owner.page.keyboard.type("Low tide");
  await expect.poll(() => site.seen?.value).toBe("Low tide");
  await owner.button("Done, hand back", owner.asks).click();
  await panel.says("The agent has the browser.");
});

test.describe("behind nginx, under a prefix", () => {
  test.use({ behindNginx: true, serviceWorkers: "allow" });

  test("signing in, enrolling, chatting and uploading work, and the page can be installed", async ({
    owner,
    desk,
    hub,
  }) => {
    const [invitation] = await desk.cli<{ url: string }>("pair");
    expect(invitation?.url).toContain(`${hub.url}#pair=`);
    await owner.page.goto(invitation?.url ?? "");
    await owner.is("online");
    await owner.open(await desk.chat());
    await owner.send("say Prefixed");
    // A reload before the message is saved leaves it a draft.
    await expect(owner.records("user")).toContainText("say Prefixed");
    await owner.page.reload();
    await expect(owner.records("agent")).toHaveText("Prefixed");
    await upload(owner, desk);

    const devTools = await owner.page.context().newCDPSession(owner.page);
    const { errors, manifest } = await devTools.send("Page.getAppManifest");
    expect([errors, manifest.startUrl, manifest.scope]).toEqual([[], hub.url, hub.url]);
    const { installabilityErrors } = await devTools.send("Page.getInstallabilityErrors");
    expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);
  });
});

test("a hub that is killed mid-turn loses nothing", async ({ owner, desk, hub }) => {
  await owner.pair(desk);
  const id = await desk.chat();
  const prompt = "say Before\nwait go\nstream 200 0";
  await owner.open(id);
  await owner.send(prompt);
  await expect(owner.records("agent")).toContainText("Before");
  await hub.stop("SIGKILL");
  await owner.is("offline");
  await owner.send("say After");
  desk.write("harbour/go");
  await desk.cli("chat", "wait", id);

  await hub.start();
  const words = Array.from({ length: 200 }, (_, n) => `w${n + 1}`).join(" ");
  await expect(owner.records("agent")).toHaveText([`Before${words}`, "After"], { timeout: 45_000 });
  expect(desk.prompts()).toEqual([prompt, "say After"]);
});

test("Disable cuts a host off until Enable, and Revoke cancels what came through the hub", async ({
  owner,
  desk,
  visit,
  hub,
}) => {
  const tab = await visit();
  const { page } = await visit({});
  const local = new Tab(page, `http://localhost:${desk.port}/`);
  await local.go(await desk.invite());
  await local.is("online");
  await local.go("#/host");
  const standing = page.getByRole("region", { name: "Hub" });
  await expect(standing).toContainText(new RegExp(`${hub.url}.*Online`));
  await tab.pair(desk);
  const id = await desk.chat();
  await tab.open(id);
  await tab.send("say Working\nwait never");
  await expect(tab.records("agent")).toHaveText("Working");

  await owner.page.bringToFront();
  await owner.button("Disable").click();
  await expect(owner.machine("desk")).toContainText("Disabled");
  await expect(tab.page.locator(".banner")).toContainText("The host is disabled");
  await expect(standing).toContainText("Disabled");
  await owner.button("Enable").click();
  await expect(owner.machine("desk")).toContainText("Online", { timeout: 45_000 });
  await tab.is("online");

  await owner.button("Revoke").click();
  await owner.button("Revoke", owner.dialog).click();
  await expect(owner.page.getByText("You have not added a machine yet.")).toBeVisible();
  await tab.sees("This machine was revoked");
  await expect(standing).toContainText("Revoked");
  await local.open(id);
  await expect(local.records("notice").first()).toContainText("revoked on its hub");
});

test("the first reason for a close is shown, and the hub's audit log has who closed", async ({ owner, desk, hub }) => {
  await owner.pair(desk);
  await owner.go("#/host");
  await owner.button("Disconnect this tab").click();
  const closed = { type: "tunnel_closed", by: "device", code: "disconnected", reason: expect.stringContaining("4000") };
  await expect.poll(() => hub.cli("audit")).toContainEqual(expect.objectContaining(closed));
  await owner.button("Connect").click();
  await owner.is("online");

  const refused = () => owner.page.waitForResponse((it) => it.url().endsWith("ticket.create") && it.status() === 409);
  await desk.stop();
  await refused();
  await refused();
  await expect(owner.page.locator(".banner")).toContainText("The host is shutting down.");
  await desk.start();
  await owner.is("online");
});
