// Checks accessibility and overflow on the browser and delegation screens, at each size and in each language.

import { en } from "../src/core/i18n/en";
import { es } from "../src/core/i18n/es";
import { ptBR } from "../src/core/i18n/pt-BR";
import { expect, PHONE, test } from "./rig";
import { mcp } from "./rig/host";
import { inspect, overflowingControls } from "./rig/inspect";
import { Panel } from "./rig/panel";
import { SPOTS } from "./rig/site";

const TASK = "Sign in to the harbour office, so that I can read which berth is ours";
const NARROW = { ...PHONE, viewport: { width: 360, height: 740 } };
/** axe is slow and checks every screen on the phone, so on a desktop it checks only one screen of each layout. */
const WIDE_LAYOUTS = ["hand", "driving", "delegation"];

for (const [size, text, options] of [
  ["desktop", en, {}],
  ["phone", en, PHONE],
  ["pt-BR", ptBR, { ...NARROW, locale: "pt-BR" }],
  ["es", es, { ...NARROW, locale: "es" }],
] as const) {
  test.describe(size, () => {
    test.use(options);

    test("the screens of a handover and of delegation fit", async ({ tab, host, site, network }) => {
      test.setTimeout(240_000);
      const panel = new Panel(tab);
      const visit = async (name: string, words: string) => {
        await expect(tab.page.getByText(words).filter({ visible: true }).first()).toBeVisible();
        const isRepeat = size === "desktop" && !WIDE_LAYOUTS.includes(name);
        if (!isRepeat || process.env.DAYMARK_SCREENSHOTS) await inspect(tab, `${size}-${name}`);
        expect.soft(await overflowingControls(tab), name).toEqual([]);
      };
      const id = await host.chat("Find our berth");
      await tab.go(`#/c/${id}/browser`);
      await visit("browser-off", text.browser.off);

      await host.send(
        id,
        `${mcp("browser_open", { url: site.url("probe") })}\n${mcp("browser_ask_owner", { task: TASK })}`,
      );
      await tab.go(`#/c/${id}`);
      await visit("site", text.site.hint);
      await tab.button(text.site.allow).click();
      await visit("hand", text.hand.secret);
      await tab.button(text.browser.take).click();
      await panel.shows("probe");
      await expect(panel.button(text.browser.done)).toBeEnabled();
      if (size !== "desktop") await panel.fitted();
      await visit("driving", text.browser.youDrive);

      await panel.click(SPOTS.ask);
      await visit("page-dialog", "Which berth?");
      await panel.button(text.browser.accept).click();
      await expect(tab.page.getByRole("alertdialog")).toBeHidden();
      await panel.click(SPOTS.popup);
      await panel.shows("login");
      await panel.button(text.browser.pause).click();
      await expect(panel.button(text.browser.take)).toBeEnabled();
      await visit("watching", TASK);
      await panel.button(text.browser.menu).click();
      await tab.button(text.browser.sites).click();
      await visit("sites", text.browser.sitesHint);
      await tab.button(text.action.close).click();

      await tab.go(`#/c/${id}`);
      await tab.button(text.hand.done).click();
      await tab.button(text.chat.actions).click();
      await tab.button(text.delegation.title).click();
      await tab.button(text.delegation.enable).click();
      await expect(tab.button(text.delegation.revoke)).toBeEnabled();
      await host.send(id, mcp("delegate_start", { task: "Count the buoys" }));
      await expect(tab.dialog.getByRole("link")).toContainText("Count the buoys");
      await visit("delegation", text.delegation.children);
      await tab.button(text.action.close).click();
      await visit("family", text.delegation.sign.on);

      await tab.go(`#/c/${id}/browser`);
      await panel.shows("login");
      await panel.button(text.browser.take).click();
      await expect(panel.bar).toContainText(text.browser.youDrive);
      await panel.enter(`localhost:${host.port}`);
      await visit("refused", text.action.dismiss);
      await panel.button(text.browser.handBack).click();
      await expect(panel.button(text.browser.take)).toBeEnabled();
      network.down();
      await visit("browser-offline", text.browser.offline);
    });
  });
}
