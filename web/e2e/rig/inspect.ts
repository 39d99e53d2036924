// Checks a screen for accessibility and horizontal overflow, in light and dark.
// If DAYMARK_SCREENSHOTS names a folder, it also saves a screenshot of each there.

import { AxeBuilder } from "@axe-core/playwright";
import { expect } from "@playwright/test";
import type { Tab } from "./tab";

export async function inspect({ page }: Tab, name: string) {
  // axe is slow, and a translation changes only the words of a screen that it has already checked.
  const isEnglish = (await page.evaluate(() => document.documentElement.lang)) === "en";
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const folder = process.env.DAYMARK_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png`, animations: "disabled" });
    if (!isEnglish) continue;
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (
      colorScheme === "light" ? axe.withTags(["wcag2a", "wcag2aa"]) : axe.withRules("color-contrast")
    ).analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
  }
  expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(page.viewportSize()?.width);
}

/** Lists the controls that reach past the side of the screen, or whose text overflows them. */
export const overflowingControls = ({ page }: Tab) =>
  page
    .locator(".button, .tag, .menu-item, [role=tab], h2")
    .evaluateAll((elements) =>
      elements
        .filter((it) => it.scrollWidth > it.clientWidth + 1 || it.getBoundingClientRect().right > innerWidth + 1)
        .map((it) => it.textContent),
    );
