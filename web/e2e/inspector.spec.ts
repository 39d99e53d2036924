// The Inspector: an actor is paused, its mailbox read, and its messages stepped through.

import type { ActorInfo } from "../src/core/protocol/types";
import { expect, PHONE, test } from "./rig";
import { inspect, overflowingControls } from "./rig/inspect";
import { Timeline } from "./rig/timeline";

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    test.use(options);

    test("a paused actor is stepped to its event, and the pause ends with the link", async ({ tab, host, network }) => {
      const id = await host.chat();
      const actor = `conversation/${id}`;
      const { page } = tab;
      const letters = (name: string) => page.getByRole("region", { name }).getByRole("listitem");
      const paused = async () => (await host.cli<ActorInfo>("inspect", actor))[0]?.paused;

      await tab.button("More", tab.list).click();
      await tab.dialog.getByRole("link", { name: "Inspector" }).click();
      await page
        .getByRole("link", { name: /^access/ })
        .first()
        .click();
      await expect(page.getByText("The Inspector itself needs this actor")).toBeVisible();
      await tab.go(`#/inspector/${actor}`);
      await tab.button("Pause").click();
      await expect(tab.button("Resume")).toBeEnabled();
      await expect(tab.button("Step")).toBeDisabled();

      const sent = [host.send(id, "say a private word")];
      await expect(letters("Mailbox")).toHaveCount(1);
      sent.push(host.send(id, "say another"));
      await expect(letters("Mailbox")).toHaveText([/^Send.*18 bytes$/, /^Send.*11 bytes$/]);
      await expect(page.getByRole("img", { name: "Mailbox depth: peak 2" })).toBeVisible();
      await tab.button("Step").click();
      await sent[0];
      await expect(letters("Recent messages").first()).toContainText(/^Send.*waited/);
      await expect(page.locator('.json [data-field="title"]')).toHaveText('title "say a private word"');
      await expect(page.getByRole("img", { name: /^Latency: peak [1-9]/ })).toBeVisible();
      await inspect(tab, `${size}-inspector`);
      expect.soft(await overflowingControls(tab)).toEqual([]);

      await page.getByRole("link", { name: "2 MessageAccepted" }).click();
      await expect(new Timeline(tab).current).toContainText("say a private word");
      await expect(page.getByText("This tab has paused 1 actor.")).toBeVisible();
      await tab.go("#/inspector");
      await page
        .getByRole("region", { name: "Flagged" })
        .getByRole("link", { name: /Paused/ })
        .click();

      network.cut();
      await sent[1];
      await expect(tab.button("Pause")).toBeEnabled();
      await expect(letters("Mailbox")).toHaveCount(0);
      expect([await paused(), (await tab.requests("actor.pause")).length]).toEqual([false, 1]);

      await tab.button("Pause").click();
      await tab.button("Resume").click();
      await expect(tab.button("Pause")).toBeEnabled();
      expect(await paused()).toBe(false);
    });
  });
}
