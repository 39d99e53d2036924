// The Devices page: presence, invitations, grants and revoking.

import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";

test("a silent device goes offline 75 s after its last ping, and a tab with no timers stays online", async ({
  tab,
  newDevice,
  network,
}) => {
  const admin = await newDevice();
  const hidden = await newDevice({ scope: "read" });
  await admin.go("#/devices");
  // Harsher than any browser's throttling: the page's own timers never fire again.
  await hidden.setHidden(true);
  await hidden.page.evaluate(() => {
    for (let timer = window.setTimeout(() => undefined); timer > 0; timer--) clearTimeout(timer);
  });
  const silent = admin.device("Chrome").filter({ hasText: "admin", hasNotText: "This device" });
  await expect(silent).toContainText("Online");

  // The page asks the host for the devices, so the host's 75 seconds start after `began`.
  const began = Date.now();
  await tab.go("#/devices");
  await expect(tab.device("This device")).toBeVisible();
  network.refuseNew();
  network.stall();
  // The host does not see this close.
  await tab.page.close();
  await expect(silent).toContainText("Offline", { timeout: 100_000 });
  expect(Date.now() - began).toBeGreaterThan(70_000);
  await expect(admin.device("Chrome").filter({ hasNotText: "admin" })).toContainText("Online");
  expect(await hidden.requests("chat.list")).toHaveLength(1);
});

test("there is one row for each key, however many tabs or equal labels", async ({ tab, newTab, newDevice }) => {
  const second = await newTab();
  const twin = await newDevice();
  await second.go("#/devices");
  await expect(second.device("Chrome on")).toContainText([/Online/, /Online/]);
  await tab.page.close();
  await twin.page.close();
  await expect(second.device("Chrome on").filter({ hasNotText: "This device" })).toContainText("Offline");
  await expect(second.device("This device")).toContainText("Online");
});

test("an admin invites, changes a grant and revokes, each with effect at once", async ({
  tab,
  host,
  newTab,
  browser,
}) => {
  const id = await host.chat("say Hello");
  await tab.go("#/devices");
  await tab.button("Invite a device").click();
  await expect(tab.dialog.getByText("This amounts to your whole account")).toHaveCount(2);
  await expect(tab.dialog).toContainText(/can lead to your whole account.*can give any permission/);
  await tab.button("Create invitation").click();
  const guest = await newTab(await browser.newContext());
  await guest.page.goto(await tab.dialog.locator("code").innerText());
  await tab.button("Close").click();
  await guest.listed("Recent").click();
  await expect(guest.composer).toBeVisible();

  const row = tab.device("Chrome").filter({ hasNotText: "This device" });
  await tab.button("Change access", row).click();
  await tab.page.getByRole("checkbox", { name: /^Run agents/ }).uncheck();
  await tab.button("Save").click();
  await expect(guest.page.getByText("needs the “Run agents” permission")).toBeVisible();
  await expect(guest.records("agent")).toHaveText("Hello");
  expect(guest.page.url()).toContain(id);
  await expect.poll(() => guest.stored("records")).toHaveLength(2);

  await tab.button("Revoke", row).click();
  await tab.button("Revoke", tab.dialog).click();
  await expect(guest.heading("This device was revoked")).toBeVisible();
  await expect(row).toHaveCount(0);
  await expect.poll(() => guest.stored("records")).toEqual([]);
  await guest.page.context().close();
});

test("a link widens a paired device's grant or asks first, and the grant outlasts a workspace", async ({
  tab,
  host,
  newTab,
  browser,
}) => {
  const loft = join(host.root, "agent");
  await host.cli("workspace", "add", loft);
  const phone = await newTab(await browser.newContext(PHONE));
  const has = async (grant: string) => {
    await phone.go("#/host");
    await expect(phone.page.getByRole("main").getByText(`This device: ${grant}`)).toBeVisible();
  };
  const follow = async (link: string) => {
    await phone.go(link);
    await expect(phone.page).toHaveURL(phone.base);
  };
  const first = await host.invite("--scope", "read", "--workspace", host.workspace);
  await follow(first);
  await has("Read · 1 workspace");
  await follow(await host.invite("--scope", "read", "--workspace", loft));
  await has("Read · 2 workspaces");

  const other = await host.invite("--scope", "read,agent", "--workspace", loft);
  await follow(other);
  await expect(phone.dialog).toContainText("The invitation: Read, Run agents · 1 workspace");
  await inspect(phone, "phone-unused-invitation");
  await phone.button("Keep my access").click();
  await has("Read · 2 workspaces");
  await follow(other);
  await phone.button("Switch").click();
  await has("Read, Run agents · 1 workspace");
  await follow(first);
  await expect(phone.heading("That invitation no longer works")).toBeVisible();
  await phone.button("Dismiss").click();

  await host.cli("workspace", "remove", loft);
  await tab.page.bringToFront();
  await tab.go("#/devices");
  await tab.button("Change access", tab.device("1 workspace")).click();
  await expect(tab.page.getByRole("checkbox", { name: /^A removed workspace/ })).toBeChecked();
  await tab.page.getByRole("checkbox", { name: /^harbour/ }).check();
  await inspect(tab, "desktop-removed-workspace");
  await tab.button("Save").click();
  await has("Read, Run agents · 2 workspaces");
  await phone.page.context().close();
});

test("a withdrawn invitation does not pair", async ({ newDevice, newTab, host }) => {
  const admin = await newDevice();
  const link = await host.invite("--scope", "browser");
  await admin.go("#/devices");
  const invitation = admin.page.getByRole("listitem").filter({ hasText: /^Use the browser ·/ });
  await admin.button("Withdraw", invitation).click();
  await expect(invitation).toHaveCount(0);
  const thief = await newTab();
  await thief.go(link);
  await expect(thief.heading("That invitation is not valid")).toBeVisible();
});

test("a page that needs a scope names it", async ({ newDevice }) => {
  const tab = await newDevice({ scope: "browser" });
  for (const [page, scope] of Object.entries({ inbox: "Read", new: "Run agents", devices: "Admin" })) {
    await tab.go(`#/${page}`);
    await expect(tab.page.getByRole("main")).toContainText(`needs the “${scope}” permission`);
  }
});
