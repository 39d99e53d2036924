// Pairing, and what belongs to a profile or to a tab.

import { expect, test } from "./rig";
import { INSECURE_NAME } from "./rig/chromium";

test.describe("on an insecure origin", () => {
  test.use({ setUp: { change: (host, network) => (host.publicUrl = `http://${INSECURE_NAME}:${network.port}/`) } });

  test("two tabs that pair at the same instant, with no Web Locks, are one device", async ({ newTab, host }) => {
    const first = await newTab();
    const second = await newTab();
    const link = await host.invite();
    await Promise.all([first.go(link), second.go(link)]);
    for (const each of [first, second]) await each.is("online");
    expect(await first.page.evaluate(() => "locks" in navigator)).toBe(false);
    await first.go("#/devices");
    await expect(first.device("Chrome")).toHaveCount(1);
  });

  test("copying works with no clipboard API", async ({ tab, host }) => {
    await tab.open(await host.chat("say ```\\nebb and flow\\n```"));
    await tab.button("Copy").click();
    await tab.composer.press("ControlOrMeta+V");
    await expect(tab.composer).toHaveValue("ebb and flow");
  });
});

test.describe("under a path prefix", () => {
  test.use({
    setUp: {
      change(host, network) {
        network.prefix = "/tools/daymark";
        host.publicUrl = `http://localhost:${network.port}/tools/daymark/`;
      },
    },
  });

  test("assets and the socket work", async ({ tab, host }) => {
    await tab.open(await host.chat("say Prefixed"));
    await tab.page.reload();
    await tab.is("online");
    await expect(tab.records("agent")).toHaveText("Prefixed");
  });
});

test("a link leaves the address bar; used again, it connects its own browser and no other", async ({
  launch,
  newTab,
  host,
}) => {
  const link = await host.invite();
  for (let visit = 0; visit < 2; visit++) {
    const tab = await launch();
    await tab.go(link);
    await tab.is("online");
    expect(tab.page.url()).toBe(tab.base);
  }
  const stranger = await newTab();
  await stranger.go(link);
  await expect(stranger.heading("That invitation was already used")).toBeVisible();
});

test("the page that `daymark open` gives the browser pairs it", async ({ newTab, host }) => {
  expect(await host.cli("open")).toMatchObject([{ opened: true }]);
  const tab = await newTab();
  await tab.page.goto(`file://${host.root}/data/daymark-open.html`, { waitUntil: "commit" });
  await tab.is("online");
});

test("an unpaired browser takes a pasted link, and its other tab follows", async ({ newTab, host, address }) => {
  const tab = await newTab();
  const second = await newTab();
  const link = address + (await host.invite());
  for (const each of [tab, second]) await each.go();
  await tab.page.getByLabel("Invitation link").fill(link.slice(0, -5));
  await tab.button("Pair").click();
  await expect(tab.page.getByRole("alert")).toContainText("not a whole invitation link");
  await tab.page.getByLabel("Invitation link").fill(` ${link} `);
  await tab.button("Pair").click();
  for (const each of [tab, second]) await each.is("online");
});

test("a link with another host's key is refused, and the pairing survives", async ({ tab }) => {
  await tab.go(`#pair=${Buffer.alloc(64, 7).toString("base64url")}`);
  await expect(tab.heading("This is not the host you paired with")).toBeVisible();
  await tab.button("Back to the paired host").click();
  await tab.is("online");
});

test("each tab has its own conversation, and Disconnect lasts through a reload of that tab only", async ({
  tab,
  newTab,
  host,
}) => {
  const second = await newTab();
  await tab.open(await host.chat("say One"));
  await second.open(await host.chat("say Two"));
  for (const each of [tab, second]) await each.page.reload();
  await expect(tab.records("agent")).toHaveText("One");
  await expect(second.records("agent")).toHaveText("Two");

  await tab.page.bringToFront();
  await tab.page.getByRole("link", { name: "Settings" }).click();
  await tab.button("Disconnect this tab").click();
  for (const each of [tab, second]) await each.page.reload();
  await second.is("online");
  await tab.is("disconnected");
  await tab.button("Connect").click();
  await tab.is("online");
});

test("the first release's storage opens with its key", async ({ newTab, host }) => {
  const tab = await newTab();
  const secret = "42".repeat(32);
  await tab.go("health");
  await tab.page.evaluate(async () => {
    const opening = indexedDB.open("daymark", 4);
    opening.onupgradeneeded = () => {
      const names = ["device", "hosts", "drafts", "files", "lists", "ranges", "records", "edits", "signIns"];
      for (const name of names) opening.result.createObjectStore(name);
      opening.result.createObjectStore("outbox", { keyPath: "place", autoIncrement: true });
    };
    (await window.settled(opening)).close();
  });
  await tab.store("device", secret, "secret");
  await tab.go(await host.invite());
  await expect.poll(() => tab.stored("lists").catch(() => [])).toHaveLength(1);
  expect(await tab.stored("device")).toEqual([secret]);
});

test("storage that cannot be read is reported and left untouched", async ({ tab }) => {
  await tab.store("outbox", { odd: true });
  await tab.page.reload();
  await expect(tab.page.getByRole("alert")).toContainText("An unsent message can’t be read");

  await tab.store("device", "odd", "secret");
  await tab.page.reload();
  await expect(tab.page.getByText("This device’s key can’t be read")).toBeVisible();

  await tab.page.evaluate(async () => (await window.settled(indexedDB.open("daymark", 99))).close());
  await tab.page.reload();
  await expect(tab.page.getByText("A newer Daymark saved it")).toBeVisible();
  expect([await tab.stored("device"), await tab.stored("outbox")]).toMatchObject([["odd"], [{ odd: true }]]);
});
