// Runs the browser's benchmarks, apart from the test suite.

import { defineConfig } from "@playwright/test";
import suite from "../../playwright.config";

// The workers fill their hosts through a tunnel, and Node 20 has WebSocket only behind this flag.
if (!("WebSocket" in globalThis)) process.env.NODE_OPTIONS = "--experimental-websocket";

export default defineConfig({
  ...suite,
  testDir: ".",
  outputDir: "../../test-results",
  workers: 1,
  timeout: 900_000,
  expect: { timeout: 90_000 },
  projects: [{ testMatch: "*.bench.ts" }],
  use: { ...suite.use, actionTimeout: 90_000, serviceWorkers: "allow" },
});
