// Tests start-up: what loads, the status shown meanwhile, a host with no agent, and stopping the host.

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { chromium, type Page } from "@playwright/test";
import { es } from "../src/core/i18n/es";
import { boot } from "../src/core/i18n/es/boot";
import { expect, PHONE, test } from "./rig";
import { fullBrowser } from "./rig/chromium";
import { inspect } from "./rig/inspect";
import { Terminal } from "./rig/terminal";

const MAIN = /assets\/main-[\w-]+\.js/;

const scripts = (page: Page) =>
  page.evaluate(() =>
    performance.getEntriesByType("resource").flatMap(({ name }) => (name.endsWith(".js") ? name : [])),
  );

test.describe("in Spanish, whose text is the longest to load", () => {
  test.use({ locale: "es" });

  test("each phase is named as it passes, and the first screen takes under 267 KiB", async ({ newTab, host }) => {
    const tab = await newTab();
    const { page } = tab;
    const held: (() => unknown)[] = [];
    const release = async () => {
      await expect.poll(() => held.length).toBe(1);
      await held.pop()?.();
    };
    await page.route(MAIN, (route) => void held.push(() => route.abort()), { times: 1 });
    await page.routeWebSocket(/tunnel/, (socket) => new Promise((go) => held.push(() => go(socket.connectToServer()))));

    await page.goto(tab.base + (await host.invite()), { waitUntil: "commit" });
    await expect(tab.heading(boot.loading)).toBeVisible();
    await release();
    await expect(tab.heading(es.pair.pairing)).toBeVisible();
    await release();
    await expect(tab.heading(es.inbox.clear)).toBeVisible();

    const loaded = [...new Set(await scripts(page))];
    const sizes = await Promise.all(
      loaded.map(async (url) => gzipSync(await (await page.request.get(url)).body()).length),
    );
    const total = sizes.reduce((sum, size) => sum + size);
    console.log(`${loaded.length} scripts, ${(total / 1024).toFixed(1)} KiB gzipped, before the first screen`);
    expect(total).toBeLessThan(267 << 10);
    expect(loaded.join()).toMatch(MAIN);
    expect(loaded.join()).not.toMatch(/Terminal|xterm|Editor|Timeline|Inspector|on-demand/);

    // The cached list shows at once, but the page does not claim to be connected.
    await expect.poll(() => tab.stored("hosts")).toHaveLength(1);
    await page.reload();
    await expect(page.locator(".presence")).toHaveText(es.phase.connecting);
    await release();
    await tab.is("online");
  });
});

test("Chromium reports no obstacle to installing the client as an app", async ({ host, address }) => {
  const profile = await chromium.launchPersistentContext(join(host.root, "profile"), fullBrowser);
  try {
    const page = await profile.newPage();
    await page.goto(address);
    const devTools = await profile.newCDPSession(page);
    expect(await devTools.send("Page.getAppManifest")).toMatchObject({
      url: `${address}manifest.webmanifest`,
      errors: [],
    });
    expect(await devTools.send("Page.getInstallabilityErrors")).toEqual({ installabilityErrors: [] });
  } finally {
    await profile.close();
  }
});

test.describe("with no agent installed", () => {
  test.use({ ...PHONE, setUp: { change: (host) => Object.assign(host, { agents: {}, path: host.workspace }) } });

  test("the first screen says what to do, and terminals and files work", async ({ tab, host }) => {
    host.write("harbour/tides.txt");
    const advice = tab.page.getByRole("region", { name: "Install an agent to begin" });
    await tab.button("opencode", advice).click();
    await expect(advice).toContainText("npm install -g opencode-ai");
    await inspect(tab, "phone-first-run");
    await advice.getByRole("link", { name: "Open a terminal" }).click();
    const terminal = new Terminal(tab);
    await terminal.add();
    expect(await terminal.ask("$(echo *)")).toBe("tides.txt");
    await tab.page.setViewportSize({ width: 1440, height: 900 });
    await tab.go("#/");
    await advice.getByRole("link", { name: "Browse files" }).click();
    await expect(tab.page.getByRole("button", { name: /^tides.txt/ })).toBeVisible();
  });
});

test("an admin restarts and stops the host, and sees which turns it interrupts", async ({ tab, host, newDevice }) => {
  await host.send(await host.chat("Dredge the channel"), "tool dredged");
  const guest = await newDevice({ scope: "read,agent" });
  await guest.go("#/host");
  await expect(guest.heading("Settings")).toBeVisible();
  await expect(guest.page.getByText(/Stop the host|Timeline|Inspector/)).toHaveCount(0);
  await guest.go("#/timeline");
  await expect(guest.heading("This device may not do that")).toBeVisible();

  await tab.page.getByRole("link", { name: "Settings" }).click();
  await tab.button("Restart the host").click();
  await expect(tab.dialog).toContainText("Running turns go on without interruption.");
  await inspect(tab, "desktop-restart");
  await tab.button("Restart the host", tab.dialog).click();
  await expect.poll(() => host.cli("replay", "--type", "AgentFound").catch(() => [])).toHaveLength(1);
  await tab.is("online");

  await tab.button("Stop the host").click();
  await expect(tab.dialog).toContainText(/interrupts 1 running turn:Dredge the channel/);
  host.write("harbour/dredged");
  await expect(tab.dialog).toContainText("No turn is running.");
  await tab.button("Stop the host", tab.dialog).click();
  await expect.poll(() => host.running).toBe(false);
  await tab.is("offline");
  expect(await tab.requests("host.stop")).toMatchObject([
    { params: { restart: true, if_idle: false } },
    { params: { restart: false, if_idle: true } },
  ]);
});
