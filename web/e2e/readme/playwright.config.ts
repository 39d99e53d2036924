// Runs `pictures.ts` as a Playwright test, apart from the test suite.

import { defineConfig } from "@playwright/test";
import suite from "../../playwright.config";

export default defineConfig({
  ...suite,
  testDir: ".",
  outputDir: "../../test-results",
  projects: [{ testMatch: "pictures.ts" }],
  use: { ...suite.use, viewport: { width: 1440, height: 820 }, deviceScaleFactor: 1.5, locale: "en-GB" },
});
