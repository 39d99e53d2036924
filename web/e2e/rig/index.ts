// Fixtures for every test: a host, an unreliable network in front of it, and browsers.

import { join } from "node:path";
import { chromium, expect, test as base, type BrowserContext, type BrowserContextOptions } from "@playwright/test";
import { launchOptions } from "./chromium";
import { Host } from "./host";
import { Network } from "./network";
import { Site } from "./site";
import { instrument, Tab } from "./tab";

export { expect };

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

interface Fixtures {
  /** Changes the host before it first starts. */
  setUp: { change?: (host: Host, network: Network) => void };
  network: Network;
  host: Host;
  /** Pages for an agent's browser to visit. */
  site: Site;
  /** The host's URL through the unreliable network. */
  address: string;
  /** Opens an unpaired tab. It belongs to the test's main profile unless another is named. */
  newTab: (profile?: BrowserContext, address?: string) => Promise<Tab>;
  /** A paired tab of the main profile, behind the unreliable network. */
  tab: Tab;
  /** Pairs another profile, which reaches the host directly. */
  newDevice: (options?: BrowserContextOptions & { scope?: string }) => Promise<Tab>;
  /** Starts a browser on a profile that stays on disk for the whole test. */
  launch: () => Promise<Tab>;
}

export const test = base.extend<Fixtures>({
  setUp: [{}, { option: true }],

  // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
  async network({}, use) {
    const network = new Network();
    await network.listen();
    await use(network);
    network.close();
  },

  // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
  async site({}, use) {
    const site = new Site();
    await site.listen();
    await use(site);
    site.close();
  },

  async host({ network, setUp }, use, info) {
    const host = new Host();
    setUp.change?.(host, network);
    await host.start();
    network.target = host.port;
    await use(host);
    await host.remove();
    if (info.status !== info.expectedStatus) await info.attach("host", { body: host.log });
    expect(host.log).not.toContain("panicked");
  },

  address: ({ host, network }, use) => use(host.publicUrl ?? `http://localhost:${network.port}/`),

  async newTab({ context, address }, use) {
    const faults: string[] = [];
    await use(async (profile = context, at = address) => {
      const page = await profile.newPage();
      await page.addInitScript(instrument);
      page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
      page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
      return new Tab(page, at);
    });
    expect(faults).toEqual([]);
  },

  async tab({ newTab, host }, use) {
    const tab = await newTab();
    await tab.go(await host.invite());
    await tab.is("online");
    await use(tab);
  },

  async newDevice({ browser, newTab, host }, use) {
    const profiles: BrowserContext[] = [];
    await use(async ({ scope, ...options } = {}) => {
      const profile = await browser.newContext(options);
      profiles.push(profile);
      const tab = await newTab(profile, `http://localhost:${host.port}/`);
      await tab.go(await host.invite(...(scope ? ["--scope", scope] : [])));
      await tab.is("online");
      return tab;
    });
    await Promise.all(profiles.map((profile) => profile.close()));
  },

  async launch({ newTab, host }, use) {
    let profile: BrowserContext | undefined;
    await use(async () => {
      await profile?.close();
      profile = await chromium.launchPersistentContext(join(host.root, "profile"), launchOptions);
      return newTab(profile);
    });
    await profile?.close();
  },
});
