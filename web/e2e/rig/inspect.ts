// Checks a screen for accessibility and horizontal overflow, in light and dark.
// If DAYMARK_SCREENSHOTS names a folder, it also saves a screenshot of each there.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { expect, type Page } from "@playwright/test";
import type { RunOnly } from "axe-core";
import type { Tab } from "./tab";

declare global {
  const axe: typeof import("axe-core");
}

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const RULES: Record<"light" | "dark", RunOnly> = {
  light: { type: "tag", values: ["wcag2a", "wcag2aa"] },
  dark: { type: "rule", values: ["color-contrast"] },
};

/** Loads axe once for each document, and has it describe only the failures. Both save much of its time. */
async function violations(page: Page, runOnly: RunOnly) {
  if (await page.evaluate(() => typeof axe === "undefined")) await page.evaluate(`${AXE}; undefined`);
  return page.evaluate(async (runOnly) => {
    const found = await axe.run({ runOnly, resultTypes: ["violations"] });
    return found.violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
  }, runOnly);
}

export async function inspect({ page }: Tab, name: string) {
  // axe is slow, and a translation changes only the words of a screen that it has already checked.
  const isEnglish = (await page.evaluate(() => document.documentElement.lang)) === "en";
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const folder = process.env.DAYMARK_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png`, animations: "disabled" });
    if (isEnglish) expect.soft(await violations(page, RULES[colorScheme]), `${name}, ${colorScheme}`).toEqual([]);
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
