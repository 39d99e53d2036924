// Tests the main workflow with the real opencode, which talks to a scripted model.

import { expect, test } from "./rig";
import { INSECURE_NAME } from "./rig/chromium";
import { withOpencode } from "./rig/opencode";

const opencode = withOpencode();

for (const name of ["localhost", INSECURE_NAME]) {
  test.describe(`on ${name}`, () => {
    test.use({
      setUp: {
        change(host, network) {
          opencode.addTo(host);
          host.publicUrl = `http://${name}:${network.port}/`;
        },
      },
    });

    test("opencode runs an approved command, and the transcript outlives a reload and a restart", async ({
      tab,
      host,
      newTab,
      browser,
    }) => {
      const { page } = tab;
      expect(await page.evaluate(() => [isSecureContext, "subtle" in crypto])).toEqual(
        Array(2).fill(name === "localhost"),
      );
      await page.getByRole("link", { name: "New conversation" }).click();
      await page.getByRole("radio", { name: "harbour" }).check();
      await page.getByRole("radio", { name: "opencode" }).check();
      await tab.button("Start").click();
      await tab.send("run echo ashore > proof.txt");

      await expect(tab.asks).toContainText("echo ashore > proof.txt", { timeout: 120_000 });
      expect(host.read("harbour/proof.txt")).toBeUndefined();
      await tab.button("Allow once").click();
      await expect(tab.records("agent").locator("strong")).toHaveText("finished", { timeout: 60_000 });
      await expect(tab.records("agent").locator("pre")).toHaveText("echo done");
      await expect(tab.records("tool").getByRole("img", { name: "Done" })).toBeVisible();
      await expect(tab.state).toHaveText("Idle");
      await expect(page.locator(".turn-end")).toContainText(/\d+ (sec|min)/);
      expect(host.read("harbour/proof.txt")).toBe("ashore\n");

      const transcript = await tab.records().allTextContents();
      await page.reload();
      await expect(tab.records()).toHaveText(transcript);
      await host.stop();
      await tab.is("offline");
      await host.start();
      await tab.is("online");
      await expect(tab.records()).toHaveText(transcript);

      // Use a profile with an empty cache, to show that the transcript comes from the host.
      const fresh = await newTab(await browser.newContext());
      await fresh.go(await host.invite());
      await fresh.listed("Recent").click();
      await expect(fresh.records()).toHaveText(transcript);
      await fresh.page.context().close();
    });
  });
}
