// Tests that large things arrive on a network that is slow and keeps being cut.

import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import type { Network } from "./rig/network";

// The client's own files then take no part in the cuts, except where a test blocks this again.
test.use({ serviceWorkers: "allow" });

const QUICK = { roundTripMs: 0, bytesPerSecond: 1_000_000 };

/** Resets the connections after every `bytes`, so that nothing larger arrives unless it resumes. */
function cutEvery(network: Network, bytes: number) {
  const cuts = { count: 0 };
  network.slow(QUICK);
  const arm = () =>
    void network.stallAfter(bytes).then(() => {
      cuts.count++;
      network.cut();
      arm();
    });
  arm();
  return cuts;
}

/** A JPEG of 3,000 by 1,500 pixels, whose noise keeps it large. */
async function photo(page: Page) {
  const url = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 3000, height: 1500 });
    const context = canvas.getContext("2d");
    if (!context) throw new Error("There is no canvas.");
    for (let dot = 0; dot < 12_000; dot++) {
      context.fillStyle = `hsl(${dot} 80% 50%)`;
      context.fillRect(Math.random() * 3000, Math.random() * 1500, 9, 9);
    }
    return canvas.toDataURL("image/jpeg", 0.9);
  });
  return { name: "harbour.jpg", mimeType: "image/jpeg", buffer: Buffer.from(url.split(",")[1] ?? "", "base64") };
}

test.describe("on a phone", () => {
  test.use(PHONE);

  test("a photo uploads once chosen, survives cuts and a reload, and can be overtaken and edited", async ({
    tab,
    host,
    network,
  }) => {
    const { page } = tab;
    await tab.open(await host.chat());
    const original = await photo(page);
    await page.locator("input[type=file]").setInputFiles(original);
    const choice = page.getByRole("button", { name: /^Original/ });
    await expect(choice).toHaveAttribute("aria-pressed", "false");
    await tab.send("say Scaled");
    await expect(tab.records("agent")).toHaveText(["Scaled"]);
    const sent = (index: number) => host.received()[index]?.prompt[1] as { data: string };
    const size = await page.evaluate(async (data) => {
      const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${data}` });
      await image.decode();
      return [image.width, image.height];
    }, sent(0).data);
    expect(size).toEqual([2000, 1000]);

    await page.evaluate(() => navigator.serviceWorker.ready);
    network.slow({ roundTripMs: 0, bytesPerSecond: 50_000 });
    await page.locator("input[type=file]").setInputFiles(original);
    await choice.click();
    await expect(choice).toHaveAttribute("aria-pressed", "true");
    const progress = async () => Number(await page.getByRole("progressbar").getAttribute("value"));
    await expect.poll(progress).toBeGreaterThan(60_000);
    await inspect(tab, "phone-attaching");
    await tab.send("say Original");
    await tab.send("say Never mind");
    await expect(tab.unsent).toContainText([/Uploading/, /Waits for the message before it/]);
    await inspect(tab, "phone-uploading");
    await tab.button("Send first").click();
    await expect(tab.records("agent")).toHaveText(["Scaled", "Never mind"]);

    const stored = await progress();
    await page.reload();
    await expect.poll(progress).toBeGreaterThan(0);
    expect(await progress()).toBeGreaterThanOrEqual(stored);
    await tab.button("Move to message box").click();
    await expect(tab.composer).toHaveValue("say Original");
    await tab.send("say Edited");
    const cuts = cutEvery(network, 300_000);
    await expect(tab.records("agent")).toHaveText(["Scaled", "Never mind", "Edited"], { timeout: 60_000 });
    expect(cuts.count).toBeGreaterThan(0);
    expect(sent(2).data === original.buffer.toString("base64")).toBe(true);
    await expect.poll(() => tab.stored("files")).toEqual([]);
  });
});

test("a first prompt's image fits what models take, and uploads before Start", async ({ tab, host }) => {
  const { page } = tab;
  const spooled = () => (existsSync(`${host.data}/spool`) ? readdirSync(`${host.data}/spool`) : []);
  // Noise with transparency, which stays a PNG and is far over the limit in bytes, though not in pixels.
  const drop = (field: Element) => {
    const noise = new ImageData(1100, 1100);
    for (let at = 0; at < noise.data.length; at++) noise.data[at] = 1 + Math.random() * 254;
    const canvas = new OffscreenCanvas(noise.width, noise.height);
    canvas.getContext("2d")?.putImageData(noise, 0, 0);
    return canvas.convertToBlob().then((blob) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([blob], "noise.png", { type: blob.type }));
      field.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    });
  };
  const attach = async () => {
    await tab.firstPrompt.evaluate(drop);
    await expect(page.getByRole("button", { name: /^Original/ })).toBeVisible();
    await expect(page.getByRole("progressbar")).toBeHidden();
    expect(spooled()).toHaveLength(1);
  };
  await tab.go("#/new");
  await attach();
  await tab.button("Remove noise.png").click();
  await expect.poll(spooled).toEqual([]);

  await tab.firstPrompt.fill("say Seen");
  await attach();
  await tab.button("Start").click();
  await expect(tab.records("agent")).toHaveText(["Seen"]);
  const { data, mimeType } = host.received()[0]?.prompt[1] as { data: string; mimeType: string };
  expect(mimeType).toBe("image/png");
  expect(data.length).toBeLessThanOrEqual(5_000_000);
});

test("a large file opens and saves through cuts", async ({ tab, host, network }) => {
  const { page } = tab;
  const text = randomBytes(400_000).toString("base64").replaceAll("A", "\n");
  host.write("harbour/large.txt", text);
  await page.evaluate(() => navigator.serviceWorker.ready);
  await tab.openTool("Files");
  const cuts = cutEvery(network, 300_000);
  await page.getByRole("button", { name: /^large.txt/ }).click();
  const editor = page.locator(".cm-content");
  await expect(editor).toContainText(text.slice(0, 20).replaceAll("\n", ""), { timeout: 60_000 });
  expect(cuts.count).toBeGreaterThan(0);
  await editor.press("ControlOrMeta+Home");
  await page.keyboard.type("!");
  await tab.button("Save").click();
  await expect(tab.button("Saved")).toBeVisible({ timeout: 60_000 });
  expect(host.read("harbour/large.txt") === `!${text}`).toBe(true);
});

test.describe("with nothing cached", () => {
  test.use({ serviceWorkers: "block" });

  test("the first load and a part loaded later retry by themselves", async ({ newTab, host, network }) => {
    const tab = await newTab();
    network.slow(QUICK);
    // The notice goes once the files arrive, so nothing gets through until the test has seen it.
    void network.stallAfter(100_000).then(() => network.refuseNew());
    const gaveUp = tab.page.waitForEvent("requestfailed", {
      predicate: (request) => request.failure()?.errorText === "net::ERR_ABORTED",
      timeout: 30_000,
    });
    await tab.page.goto(tab.base + (await host.invite()), { waitUntil: "commit" });
    await gaveUp;
    await expect(tab.heading("The connection is poor. Trying again…")).toBeVisible();
    network.cut();
    network.up();
    await expect(tab.page.locator(".presence")).toHaveAttribute("data-phase", "online", { timeout: 30_000 });

    host.write("harbour/tides.txt");
    await expect(tab.page.getByRole("list", { name: "Workspaces" })).toBeVisible();
    network.down();
    const failed = tab.page.waitForEvent("requestfailed", (request) => request.url().includes("FilesPanel"));
    await tab.openTool("Files");
    await failed;
    network.up();
    await expect(tab.page.getByRole("button", { name: /^tides.txt/ })).toBeVisible({ timeout: 30_000 });
  });
});
