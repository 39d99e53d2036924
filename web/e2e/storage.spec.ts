// The browser's own storage.

import { expect, test } from "./rig";

test("messages and drafts are still stored after the browser has closed the database", async ({ tab, host }) => {
  await tab.open(await host.chat());
  // Clearing an origin's data is the one way to have Chromium close a connection as iOS does.
  const devtools = await tab.page.context().newCDPSession(tab.page);
  await devtools.send("Storage.clearDataForOrigin", { origin: new URL(tab.base).origin, storageTypes: "indexeddb" });
  await tab.send("say Sent");
  await expect(tab.records("agent")).toHaveText("Sent");
  await tab.composer.fill("Not yet sent");
  await expect.poll(async () => JSON.stringify(await tab.stored("drafts"))).toContain("Not yet sent");
});
