// Tests each method of signing in to a hub, and how a profile's tabs share the sign-in.

import { join } from "node:path";
import { chromium, type Route } from "@playwright/test";
import { expect, test } from "./rig/hubFixtures";
import type { Visitor } from "./rig/visitor";

/** Lets the hub answer the next such call, but withholds the response from the page until it is released. */
async function holdAnswer({ page }: Visitor, call: string) {
  await page.evaluate((name) => {
    const fetch = window.fetch.bind(window);
    const released = new Promise((release) => addEventListener("release", release));
    window.fetch = async (url, options) => {
      if (!(url as URL).href.endsWith(name)) return fetch(url, options);
      window.fetch = fetch;
      const response = await fetch(url, options);
      await released;
      return response;
    };
  }, call);
  return {
    answered: page.waitForResponse(`**/${call}`),
    release: () => page.evaluate(() => dispatchEvent(new Event("release"))),
  };
}

test("the set-up link makes the owner's passkey once, and that passkey signs in", async ({ owner, visit, hub }) => {
  expect(owner.page.url()).toBe(hub.url);
  await owner.signOut();
  await expect(owner.button("Create an account")).toBeHidden();
  await owner.button("Sign in with a passkey").click();
  await owner.link("Account").click();
  await expect(owner.page.getByText("Passkey account")).toBeVisible();
  await expect(owner.rows("Sign-ins")).toHaveText([/This browser/]);

  const late = await visit({});
  await late.addAuthenticator();
  await late.go(hub.setUp);
  await late.button("Create a passkey").click();
  await expect(late.alert).toContainText(/used|expired/);
});

test("a link adds a passkey on another device, and the hub's shell recovers the account", async ({
  owner,
  visit,
  hub,
}) => {
  await owner.link("Account").click();
  await owner.button("Add a passkey here").click();
  await expect(owner.alert).toContainText("already has a passkey");
  await owner.button("Add one on another device").click();
  await expect(owner.dialog.getByRole("img", { name: /QR code/ })).toBeVisible();
  const phone = await visit({});
  const spare = await visit({});
  await phone.takePasskey(new URL(await owner.dialog.locator("code").innerText()).hash);
  await owner.button("Close").click();
  await expect(owner.rows("Passkeys")).toHaveCount(2);

  await owner.button("End").click();
  await phone.sees("Sign in");
  await owner.button("Remove", owner.rows("Passkeys").first()).click();
  await owner.button("Remove", owner.dialog).click();
  await expect(owner.rows("Passkeys")).toHaveCount(1);
  await expect(owner.button("Remove")).toBeHidden();

  const [recovery] = await hub.cli<{ url: string }>("recover");
  await spare.takePasskey(new URL(recovery?.url ?? "").hash);
  await spare.link("Account").click();
  await expect(spare.rows("Passkeys")).toHaveCount(2);
});

test.describe("on a hub that is open to all", () => {
  test.use({ hubSettings: { passkey_sign_up: true } });

  test("a new account has none of the owner's machines", async ({ desk, visit }) => {
    const guest = await visit({});
    await guest.addAuthenticator();
    await guest.go(await desk.invite());
    await guest.button("Create an account").click();
    await guest.page.getByLabel("Your name").fill("Grace");
    await guest.button("Create a passkey").click();
    await guest.sees("This machine is not in your account");
    await guest.link("Machines").click();
    await expect(guest.page.getByText("You have not added a machine yet.")).toBeVisible();
  });
});

test("GitHub signs in the allowed users, and an invitation survives the redirect", async ({
  visit,
  newHost,
  github,
}) => {
  const first = await visit();
  const second = await visit({});
  const host = await newHost();
  const answer = async (tab: Visitor, choice: string) => {
    await tab.button("Sign in with GitHub").click();
    await tab.link(choice).click();
  };
  await first.go();
  await answer(first, "Cancel");
  await expect(first.alert).toContainText("GitHub did not sign you in");
  const { user } = github;
  github.user = { id: 1, login: "stranger" };
  await answer(first, "Authorize");
  await expect(first.alert).toContainText("stranger has no account");
  github.user = user;
  await answer(first, "Authorize");
  await first.sees("Machines");
  await first.enroll(host, "desk");

  const [invitation] = await host.cli<{ url: string }>("pair");
  await second.page.goto(invitation?.url ?? "");
  await expect(second.page.getByText("Your invitation is kept")).toBeVisible();
  await answer(second, "Authorize");
  await second.is("online");
  await expect(second.page).toHaveURL(/\/#\/m\/[0-9a-f]{64}\/$/);
});

test("an e-mailed code signs in, and a passkey can then be added to that account", async ({ visit, mail, hub }) => {
  const tab = await visit();
  await tab.addAuthenticator();
  await tab.go();
  await tab.page.getByLabel("E-mail address").fill("eve@elsewhere.test");
  await tab.button("E-mail me a code").click();
  await expect(tab.alert).toContainText("has no account");
  await tab.typeMailedCode(mail);
  expect(mail.received.map(({ to }) => to)).toEqual(["ada@harbour.test"]);
  await tab.page.reload();
  await tab.page.getByLabel("Code").fill("0");
  await tab.button("Sign in").click();
  await expect(tab.alert).toContainText("not the code");
  await tab.page.getByLabel("Code").fill(mail.code);
  await tab.button("Sign in").click();

  await tab.link("Account").click();
  await tab.button("Add a passkey here").click();
  await expect(tab.rows("Passkeys")).toHaveCount(1);
  await expect.poll(hub.signIns).toEqual({ begun: 2, open: 1 });
  await tab.signOut();
  await tab.button("Sign in with a passkey").click();
  await tab.link("Account").click();
  await expect(tab.page.getByText("ada@harbour.test")).toBeVisible();
});

test("two tabs that sign in at once share one sign-in, and a third follows", async ({ visit, mail, hub }) => {
  const tabs = [await visit(), await visit(), await visit()];
  for (const tab of tabs) await tab.go();
  const racers = [];
  for (const tab of tabs.slice(1)) {
    await tab.typeMailedCode(mail);
    const held = await holdAnswer(tab, "email.finish");
    await Promise.all([tab.button("Sign in").click(), held.answered]);
    racers.push(held);
  }
  await Promise.all(racers.map(({ release }) => release()));
  for (const tab of tabs) await tab.sees("Machines");
  await expect.poll(hub.signIns).toEqual({ begun: 2, open: 1 });
});

test("signing out holds against a tab that slept and an answer that comes late", async ({ visit, mail, hub }) => {
  const late = await visit();
  const sleeper = await visit();
  const tab = await visit();
  const other = await visit({});
  await sleeper.page.addInitScript(() => Object.defineProperty(BroadcastChannel.prototype, "onmessage", { set() {} }));
  for (const each of [late, tab, other]) await each.go();
  await other.signInByMail(mail);
  await late.typeMailedCode(mail);
  const held = await holdAnswer(late, "email.finish");
  await Promise.all([late.button("Sign in").click(), held.answered]);
  await tab.signInByMail(mail);
  await sleeper.go();
  await sleeper.sees("Machines");
  await sleeper.setHidden(true);

  await tab.signOut();
  await held.release();
  await expect.poll(hub.signIns).toEqual({ begun: 3, open: 1 });
  await sleeper.setHidden(false);
  for (const each of [late, sleeper, tab]) await each.sees("Sign in");
  await tab.page.reload();
  await tab.sees("Sign in");
  await other.link("Account").click();
  await expect(other.rows("Sign-ins")).toHaveText([/This browser/]);
});

test("only the hub's own 401 signs out, and a sign-out that it missed reaches it later", async ({ owner, hub }) => {
  const proxy = (route: Route) => route.fulfill({ status: 401, contentType: "text/html", body: "Who goes there?" });
  await owner.page.route("**/api/*", proxy);
  await expect(owner.alert).toHaveText("The hub can’t be reached.");
  await owner.page.unrouteAll();
  await expect(owner.alert).toBeHidden();

  await hub.stop("SIGKILL");
  await owner.link("Account").click();
  await expect(owner.alert).toHaveText("The hub can’t be reached.");
  await owner.signOut();
  await hub.start();
  await owner.page.reload();
  await owner.sees("Sign in");
  await expect.poll(hub.signIns).toEqual({ begun: 1, open: 0 });
});

test("a sign-in survives a restart of the hub and of the browser", async ({ visit, hub, launchOptions }) => {
  const launch = () => chromium.launchPersistentContext(join(hub.root, "profile"), launchOptions);
  const before = await launch();
  await (await visit(before)).takePasskey(hub.setUp);
  await before.close();
  await hub.stop();
  await hub.start();
  const after = await launch();
  const tab = await visit(after);
  await tab.go("#/machines");
  await tab.link("Account").click();
  await expect(tab.rows("Sign-ins")).toHaveText([/This browser/]);
  await after.close();
});
