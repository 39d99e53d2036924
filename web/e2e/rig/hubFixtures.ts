// Fixtures for tests of the hub: a hub over TLS, its sign-in services, hosts and browsers.

import type { BrowserContext, BrowserContextOptions } from "@playwright/test";
import { expect, test as base } from ".";
import { Authority } from "./authority";
import { launchOptions } from "./chromium";
import { Github } from "./github";
import { Host } from "./host";
import { Hub } from "./hub";
import { Mail } from "./mail";
import { proxy } from "./nginx";
import { freePort } from "./ports";
import { Visitor } from "./visitor";

export { expect };

interface Fixtures {
  behindNginx: boolean;
  /** Extra settings for the hub's config. */
  hubSettings: Record<string, unknown>;
  github: Github;
  mail: Mail;
  hub: Hub;
  /** Starts a host that trusts the hub's certificate, and is not enrolled. */
  newHost: (change?: (host: Host) => void) => Promise<Host>;
  /** Opens a tab in the test's main profile, in the given profile, or in a new one with these options. */
  visit: (profile?: BrowserContext | BrowserContextOptions) => Promise<Visitor>;
  /** A tab of the main profile, signed in with the owner's passkey. */
  owner: Visitor;
  /** A host that the owner has enrolled as "desk". */
  desk: Host;
}

export const test = base.extend<Fixtures, { authority: Authority }>({
  behindNginx: [false, { option: true }],
  hubSettings: [{}, { option: true }],

  authority: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
    async ({}, use) => {
      const authority = new Authority();
      await use(authority);
      authority.remove();
    },
    { scope: "worker" },
  ],

  launchOptions: [
    ({ authority }, use) => use({ ...launchOptions, args: [...launchOptions.args, authority.chromiumFlag] }),
    { scope: "worker" },
  ],

  // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
  async github({}, use) {
    const github = new Github();
    await github.listen();
    await use(github);
    github.close();
  },

  // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
  async mail({}, use) {
    const mail = new Mail();
    await mail.listen();
    await use(mail);
    mail.close();
  },

  async hub({ authority, github, mail, behindNginx, hubSettings }, use, info) {
    const hub = new Hub(await freePort(), authority);
    Object.assign(hub.settings, { github: github.config, email: mail.config }, hubSettings);
    const stopProxy = behindNginx ? await proxy(hub, authority) : undefined;
    await hub.start();
    await use(hub);
    await stopProxy?.();
    await hub.remove();
    if (info.status !== info.expectedStatus) await info.attach("hub", { body: hub.log });
    expect(hub.log).not.toContain("panicked");
  },

  async newHost({ authority }, use, info) {
    const hosts: Host[] = [];
    await use(async (change) => {
      const host = new Host();
      hosts.push(host);
      host.settings.ca_file = authority.file;
      host.browser.ask_first_visit = false;
      change?.(host);
      await host.start();
      return host;
    });
    await Promise.all(hosts.map((host) => host.remove()));
    const log = hosts.map((host) => host.log).join("\n");
    if (info.status !== info.expectedStatus) await info.attach("hosts", { body: log });
    expect(log).not.toContain("panicked");
  },

  // The hub serves these tabs. Overriding this fixture keeps the default host from starting.
  address: ({ hub }, use) => use(hub.url),

  async visit({ browser, context, newTab }, use) {
    const made: BrowserContext[] = [];
    await use(async (wanted = context) => {
      const profile = "newPage" in wanted ? wanted : await browser.newContext(wanted);
      if (profile !== wanted) made.push(profile);
      const { page, base } = await newTab(profile);
      return new Visitor(page, base);
    });
    await Promise.all(made.map((profile) => profile.close()));
  },

  async owner({ visit, hub }, use) {
    const owner = await visit();
    await owner.takePasskey(hub.setUp);
    await use(owner);
  },

  async desk({ owner, newHost }, use) {
    const desk = await newHost();
    await owner.enroll(desk, "desk");
    await use(desk);
  },
});
