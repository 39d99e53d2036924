// Configures the browser tests, which run the system's Chromium against the real host.

import { defineConfig } from "@playwright/test";
import { launchOptions } from "./e2e/rig/chromium";

const REAL_AGENT = /(opencode|handover)\.spec/;

export default defineConfig({
  testDir: "e2e",
  fullyParallel: true,
  forbidOnly: true,
  // Tests spend much of their time waiting, so three workers leave a quarter of two cores idle.
  workers: 4,
  timeout: 180_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  projects: [
    // One at a time: each opencode takes half a gigabyte, and they share one installation.
    { name: "opencode", testMatch: REAL_AGENT, workers: 1 },
    { name: "scripted", testIgnore: REAL_AGENT },
  ],
  use: {
    launchOptions,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
    // These two save a quarter of the CPU time. A test of offline use or notifications allows service workers.
    serviceWorkers: "block",
    reducedMotion: "reduce",
  },
});
