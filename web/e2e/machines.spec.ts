// Several hosts in one tab: one list and one Inbox, and routes that name their host.

import { PHONE } from "./rig";
import { expect, test } from "./rig/hubFixtures";
import { inspect } from "./rig/inspect";

test("the list, the Inbox and the New screen have every machine, and links land on the right one", async ({
  owner,
  desk,
  newHost,
}) => {
  const { page } = owner;
  const loft = await newHost();
  await owner.enroll(loft, "loft");
  const onDesk = await desk.chat("say Ebb");
  await loft.chat("say Flow");
  await owner.pair(desk);
  await owner.pair(loft);
  await expect(owner.listed("Recent")).toHaveText([/Flow.*loft/, /Ebb.*desk/]);

  for (const word of ["Flow", "Ebb"]) {
    await owner.listed("Recent").filter({ hasText: word }).click();
    await expect(owner.records("agent")).toHaveText(word);
  }
  await page.goBack();
  await expect(owner.records("agent")).toHaveText("Flow");
  // An old link names no host.
  await owner.go(`#/c/${onDesk}`);
  await expect(owner.records("agent")).toHaveText("Ebb");

  await loft.chat("run echo aloft > proof");
  await owner.go("#/inbox");
  await expect(page.locator(".presence")).toHaveText("desk");
  await expect(owner.asks).toContainText("loft · harbour");
  await inspect(owner, "desktop-machines-inbox");
  await owner.button("Allow", owner.asks).click();
  await expect.poll(() => loft.read("harbour/proof")).toBe("aloft\n");

  await owner.go("#/new");
  await owner.firstPrompt.fill("say Moved");
  await page.getByRole("radio", { name: "loft" }).click();
  await expect(page.getByRole("radio", { name: "loft" })).toBeChecked();
  await expect(owner.firstPrompt).toHaveValue("say Moved");
  await owner.button("Start").click();
  await expect(owner.records("agent")).toHaveText("Moved");
  expect([desk.prompts(), loft.prompts().at(-1)]).toEqual([["say Ebb"], "say Moved"]);

  const cached = async () => JSON.stringify(await owner.stored("lists"));
  await expect.poll(cached).toMatch(/say Moved/);
  await loft.stop();
  await owner.open(onDesk);
  await page.reload();
  await owner.send("say Still here");
  await expect(owner.records("agent").last()).toHaveText("Still here");
  await expect(owner.list).toContainText("loft is offline");
  await expect(owner.list.getByRole("link", { name: /say Moved/ })).toBeVisible();
  await page.setViewportSize(PHONE.viewport);
  await owner.go("#/");
  await inspect(owner, "phone-machines-list");

  // A host that revokes this browser while another is open leaves the list and the cache.
  await owner.go("#/host");
  await page.getByRole("radio", { name: "loft" }).click();
  await expect(page.locator(".banner")).toContainText("loft:");
  const devices = await desk.cli<{ id: string; name: string }>("device", "list");
  await desk.cli("device", "revoke", devices.find(({ name }) => name.startsWith("Chrome"))?.id ?? "");
  await expect.poll(cached).not.toMatch(/say Ebb/);
  await owner.go("#/");
  await expect(owner.list.getByRole("link", { name: /say Moved/ })).toBeVisible();
  await expect(owner.list).not.toContainText("Ebb");
});
