// Tests that uploads and downloads arrive complete and once, and never overwrite a file without asking.

import { createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import type { Host } from "./rig/host";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const MIB = 1 << 20;
const CHART = randomBytes(12 * MIB);

const digest = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");
const digestOf = (path: string) => digest(readFileSync(path));
const rows = ({ page }: Tab) => page.getByRole("region", { name: "Transfers" }).getByRole("listitem");

/** Watches from inside the page, since a finished row stays for only five seconds. */
const finishes = ({ page }: Tab, word: "Uploaded" | "Downloaded") =>
  page.waitForFunction((text) => document.querySelector(".transfers")?.textContent.includes(text), word);

async function choose({ page }: Tab, host: Host, ...names: string[]) {
  const paths = names.map((name) => join(host.root, "phone", name));
  await page.getByRole("tabpanel", { name: "Files" }).locator("input[type=file]").setInputFiles(paths);
}

async function download(tab: Tab, host: Host) {
  host.write("harbour/chart.bin", CHART);
  await tab.openTool("Files");
  await tab.page.getByText("chart.bin").click();
  await tab.button("Download").last().click();
}

test("an upload goes on from the host's offset after a cut, and after a reload", async ({ tab, host, network }) => {
  host.write("phone/chart.bin", CHART);
  await tab.openTool("Files");
  const stalled = network.stallAfter(4 * MIB);
  await choose(tab, host, "chart.bin");
  await stalled;
  // Otherwise the client replaces the silent link within seconds, and finishes the upload.
  network.refuseNew();
  await expect(rows(tab)).toContainText(/MiB of 12 MiB · .*\/s/);
  await inspect(tab, "desktop-upload");

  const stalledAgain = network.stallAfter(7 * MIB);
  network.cut();
  network.up();
  await stalledAgain;
  network.cut();
  network.refuseNew();
  await expect(rows(tab)).toContainText("Paused");
  expect(host.read("harbour/chart.bin")).toBeUndefined();
  await tab.page.goto("about:blank");
  network.up();
  await tab.go();
  await tab.openTool("Files");
  await expect(tab.page.locator("input[type=file]")).toBeAttached();
  const before = network.carried;
  await Promise.all([finishes(tab, "Uploaded"), choose(tab, host, "chart.bin")]);
  expect(network.carried - before).toBeLessThan(7 * MIB);
  expect(digestOf(join(host.workspace, "chart.bin"))).toBe(digest(CHART));
});

test("a download streams to the picked file across a cut", async ({ tab, host, network }) => {
  // A test cannot operate the browser's file picker, so this returns a real file in the origin's storage.
  await tab.page.evaluate(() => {
    window.showSaveFilePicker = async ({ suggestedName }) =>
      (await navigator.storage.getDirectory()).getFileHandle(suggestedName, { create: true });
  });
  const stalled = network.stallAfter(6 * MIB);
  await download(tab, host);
  await stalled;
  network.cut();
  await finishes(tab, "Downloaded");
  expect((await tab.requests("transfer.download")).at(-1)?.params.offset).toBeGreaterThan(MIB);
  const saved = await tab.page.evaluate(async () => {
    const handle = await (await navigator.storage.getDirectory()).getFileHandle("chart.bin");
    return [...new Uint8Array(await crypto.subtle.digest("SHA-256", await (await handle.getFile()).arrayBuffer()))];
  });
  expect(Buffer.from(saved).toString("hex")).toBe(digest(CHART));
});

test.describe("on a phone", () => {
  test.use(PHONE);
  test.beforeEach(({ context }) => context.addInitScript(() => (window.showSaveFilePicker = undefined)));

  test("an upload can be cancelled, and asks before it replaces a file", async ({ tab, host, network }) => {
    for (const name of ["kept.txt", "replaced.txt"]) {
      host.write(`harbour/${name}`, "old");
      host.write(`phone/${name}`, "new");
    }
    host.write("phone/chart.bin", CHART);
    await tab.openTool("Files");
    const stalled = network.stallAfter(4 * MIB);
    await choose(tab, host, "chart.bin");
    await stalled;
    network.refuseNew();
    await tab.button("Cancel", rows(tab)).tap();
    network.cut();
    network.up();
    await expect.poll(() => readdirSync(host.workspace)).toEqual(["kept.txt", "replaced.txt"]);
    expect(await tab.requests("transfer.cancel")).not.toEqual([]);

    host.write("phone/fresh.txt", "new");
    await choose(tab, host, "kept.txt", "replaced.txt", "fresh.txt");
    await expect(tab.button("Replace")).toHaveCount(2);
    // It is listed although the others still wait.
    await expect(tab.button("fresh.txt")).toBeVisible();
    await expect(rows(tab)).toHaveCount(2);
    await inspect(tab, "phone-upload-asks");
    await tab.button("Cancel", rows(tab).filter({ hasText: "kept.txt" })).tap();
    await expect(rows(tab)).toHaveCount(1);
    await Promise.all([finishes(tab, "Uploaded"), tab.button("Replace").tap()]);
    expect([host.read("harbour/kept.txt"), host.read("harbour/replaced.txt")]).toEqual(["old", "new"]);
  });

  test("with no picker a download is saved whole, and a file that changes fails", async ({ tab, host, network }) => {
    const saving = tab.page.waitForEvent("download");
    await download(tab, host);
    expect((await saving).suggestedFilename()).toBe("chart.bin");
    expect(digestOf(await (await saving).path())).toBe(digest(CHART));

    const stalled = network.stallAfter(MIB);
    await tab.button("Download").last().tap();
    await stalled;
    host.write("harbour/chart.bin", randomBytes(6 * MIB));
    network.cut();
    await expect(rows(tab).getByRole("alert")).toContainText("changed");
    await inspect(tab, "phone-download-failed");
  });
});
