// What a browser keeps, shows and sends once its access has ended.

import type { KnownHost } from "../src/core/storage/shapes";
import { test as direct } from "./rig";
import { expect, test } from "./rig/hubFixtures";
import type { Tab } from "./rig/tab";

test.describe.configure({ timeout: 180_000 });

const cached = async (tab: Tab) => [...(await tab.stored("lists")), ...(await tab.stored("records"))];

direct(
  "a device that is revoked while offline erases its copies, and holds its message",
  async ({ tab, host, network }) => {
    const id = await host.chat("say Private");
    const revokeWhileOffline = async (text: string) => {
      await tab.open(id);
      await expect.poll(() => cached(tab)).toHaveLength(3);
      network.down();
      await tab.is("offline");
      await tab.send(text);
      await expect(tab.unsent.last()).toContainText(text);
      const [, device] = await host.cli<{ id: string }>("device", "list");
      await host.cli("device", "revoke", device?.id ?? "");
    };
    await revokeWhileOffline("say First");
    network.up();
    await expect(tab.heading("The host doesn’t know this browser")).toBeVisible();
    await expect.poll(() => cached(tab)).toEqual([]);
    await tab.go(await host.invite());
    await tab.is("online");

    // This time it is paired again without ever having been refused.
    await revokeWhileOffline("say Second");
    await tab.page.goto("about:blank");
    network.up();
    await tab.go(await host.invite());
    await tab.is("online");
    await tab.open(id);
    await expect(tab.unsent).toHaveText([/First.*access ended/, /Second.*access ended/]);
    expect(host.prompts()).toEqual(["say Private"]);
    await tab.button("Send again").last().click();
    await expect(tab.records("agent")).toHaveText(["Private", "Second"]);
  },
);

test("the next account on a browser sees nothing of the last, which keeps what it typed", async ({
  owner,
  desk,
  visit,
  mail,
}) => {
  await owner.pair(desk);
  const id = await desk.chat("say Private");
  await owner.open(id);
  await owner.composer.fill("Half a thought");
  await expect.poll(() => cached(owner)).toHaveLength(3);
  const second = await visit();
  await second.signOut();
  await owner.sees("Sign in");
  await expect.poll(() => cached(owner)).toEqual([]);

  await owner.signInByMail(mail);
  await expect(owner.page.getByText("You have not added a machine yet.")).toBeVisible();
  expect(await cached(owner)).toEqual([]);
  await owner.signOut();
  await owner.button("Sign in with a passkey").click();
  await owner.sees("Machines");
  await owner.open(id);
  await expect(owner.records("agent")).toHaveText("Private");
  await expect(owner.composer).toHaveValue("Half a thought");
});

test("a host stored with no account is shown only to the account that has it", async ({ owner, desk, mail }) => {
  await owner.pair(desk);
  const id = await desk.chat("say Private");
  await owner.open(id);
  await expect.poll(() => cached(owner)).toHaveLength(3);
  const [known] = await owner.stored<KnownHost>("hosts");
  const storeAsReleased = (tab: Tab) =>
    tab.page.evaluate(
      async (row) => {
        const opening = indexedDB.open("daymark");
        await new Promise((opened) => (opening.onsuccess = opened));
        const transaction = opening.result.transaction("hosts", "readwrite");
        transaction.objectStore("hosts").put(row, row.key);
        await new Promise((done) => (transaction.oncomplete = done));
        sessionStorage.clear();
      },
      { key: known?.key, welcome: known?.welcome, seen: 1, listed: "desk" },
    );
  await storeAsReleased(owner);
  await owner.page.reload();
  await expect(owner.records("agent")).toHaveText("Private");

  await owner.signOut();
  await owner.signInByMail(mail);
  await expect(owner.page.getByText("You have not added a machine yet.")).toBeVisible();
  await storeAsReleased(owner);
  await owner.page.reload();
  await expect(owner.page.getByText("You have not added a machine yet.")).toBeVisible();
  expect((await owner.stored<KnownHost>("hosts")).map((it) => it.account)).toEqual([undefined]);
});

test("a GitHub account follows a change of login, and closes when sign_up lacks it", async ({ visit, github, hub }) => {
  const tab = await visit();
  const signInAs = async (login: string) => {
    github.user = { ...github.user, login };
    await tab.button("Sign in with GitHub").click();
    await tab.link("Authorize").click();
  };
  const listOnly = async (login: string) => {
    await hub.stop();
    hub.settings.github = { ...github.config, sign_up: [login] };
    await hub.start();
    await tab.go("#/machines");
    await tab.sees("Sign in");
  };
  await tab.go();
  await signInAs("octocat");
  await tab.sees("Machines");
  await listOnly("hexacat");
  await signInAs("octocat");
  await expect(tab.alert).toContainText("it was closed");
  await signInAs("hexacat");
  await tab.link("Account").click();
  await expect(tab.page.getByText("hexacat")).toBeVisible();
  expect((await hub.cli("audit")).filter(({ type }) => type === "account_created")).toHaveLength(2);
});
