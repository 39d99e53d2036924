// The editor while others change its file: an agent on the host, or another tab.

import * as fs from "node:fs";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const editor = ({ page }: Tab) => page.locator(".cm-content");
const lines = ({ page }: Tab) => page.locator(".cm-line");
const notice = ({ page }: Tab, text: string) => page.getByRole("status").filter({ hasText: text });
/** Fires the focus event that a user's return to the page would. */
const refresh = ({ page }: Tab) => page.evaluate(() => dispatchEvent(new Event("focus")));

async function append(tab: Tab, text: string) {
  await tab.page.bringToFront();
  await editor(tab).click();
  await tab.page.keyboard.press("Control+End");
  await tab.page.keyboard.insertText(text);
}

async function open(tab: Tab, name: string) {
  await tab.openTool("Files");
  await tab.button(name).click();
}

/** Builds an image of one row of pixels. Every width up to four gives a file of the same size. */
function bitmap(width: number): Buffer {
  const bytes = Buffer.alloc(300 << 10);
  bytes.write("BM");
  const header = { 2: bytes.length, 10: 54, 14: 40, 18: width, 22: 1, 26: 1 + (32 << 16) };
  for (const [offset, value] of Object.entries(header)) bytes.writeUInt32LE(value, Number(offset));
  return bytes;
}

test.use(PHONE);

test("a conflict is resolved only against the version shown", async ({ tab, host }) => {
  const write = (first: string, last = "") => host.write("harbour/tides.txt", `${first}\r\nlow\r\n${last}`);
  write("high");
  await open(tab, "tides.txt");
  await append(tab, "mine");
  write("shown");
  await tab.button("Save").click();
  const removed = tab.dialog.locator('[data-kind="removed"]');
  await expect(removed).toContainText("shown");

  await test.step("Replace is refused after a write that the sheet has not shown", async () => {
    write("unseen");
    await refresh(tab);
    await expect(notice(tab, "changed again")).toBeVisible();
    await expect(removed).toContainText("shown");
    await inspect(tab, "phone-conflict-outdated");
    const replace = tab.button("Replace the host’s with mine");
    await expect(replace).toBeEnabled();
    // The second half of a double tap. An event's time is that of its creation, however late it is handled.
    const second = await tab.page.evaluateHandle(() => new MouseEvent("click", { bubbles: true, cancelable: true }));
    await replace.click();
    await expect(tab.dialog.getByRole("alert")).toContainText("nothing was saved");
    await expect(removed).toContainText("unseen");
    await expect(replace).toBeEnabled();
    expect(await replace.evaluate((button, click) => button.dispatchEvent(click), second), "accepted").toBe(false);
    expect(host.read("harbour/tides.txt")).toBe("unseen\r\nlow\r\n");
  });

  await test.step("a merge keeps both changes, also after a reload", async () => {
    await tab.page.reload();
    await tab.button("Resolve").click();
    await tab.button("Merge").click();
    await expect(lines(tab)).toHaveText(["unseen", "low", "mine"]);
    await expect(notice(tab, "Merged")).toBeVisible();
    await tab.button("Save").click();
    await expect(tab.button("Saved")).toBeVisible();
    expect(host.read("harbour/tides.txt")).toBe("unseen\r\nlow\r\nmine");
  });

  await test.step("a line that both changed is marked", async () => {
    await append(tab, " too");
    write("unseen", "theirs");
    await tab.button("Save").click();
    await tab.button("Merge").click();
    await expect(lines(tab)).toHaveText(["unseen", "low", /^<{7}/, "mine too", "=======", "theirs", /^>{7}/]);
    await expect(notice(tab, "Both versions")).toBeVisible();
    await inspect(tab, "phone-merge-marked");
  });

  await test.step("a copy replaces nothing", async () => {
    write("last");
    host.write("harbour/tides-copy.txt", "taken");
    await tab.button("Save").click();
    await tab.button("Save a copy").click();
    await tab.button("Save", tab.dialog).click();
    await expect(tab.dialog.getByRole("alert")).toContainText("already exists");
    await inspect(tab, "phone-save-copy");
    await tab.dialog.getByLabel("Name").click();
    await tab.dialog.getByLabel("Name").fill("kept/here/tides.txt");
    await tab.button("Save", tab.dialog).click();
    await expect(tab.page.getByText("kept/here", { exact: true })).toBeVisible();
    await expect(editor(tab)).toContainText("mine too");
    expect(host.read("harbour/kept/here/tides.txt")).toContain("mine too\r\n");
    expect([host.read("harbour/tides.txt"), host.read("harbour/tides-copy.txt")]).toEqual(["last\r\nlow\r\n", "taken"]);
    await expect.poll(() => tab.stored("edits")).toEqual([]);
  });
});

test("the open file and folder follow the host, and undo leaves its changes alone", async ({ tab, host }) => {
  const long = "soundings\n".repeat(40_000);
  host.write("harbour/log.txt", "one");
  host.write("harbour/long.txt", `before\n${long}`);
  host.write("harbour/chart.bmp", bitmap(1));
  await open(tab, "log.txt");
  await append(tab, " two");
  await tab.button("Save").click();
  await expect(tab.button("Saved")).toBeVisible();
  host.write("harbour/log.txt", "one two agent");
  await expect(editor(tab)).toHaveText("one two agent");
  await append(tab, " three");
  for (let presses = 0; presses < 3; presses++) await tab.page.keyboard.press("Control+z");
  await expect(editor(tab)).toHaveText("one two agent");
  await expect(tab.button("Saved")).toBeVisible();

  await tab.button("Back to the list").click();
  await tab.button("long.txt").click();
  await expect(lines(tab).first()).toHaveText("before");
  const growing = setInterval(() => fs.appendFileSync(`${host.workspace}/long.txt`, "more\n"), 200);
  await expect(notice(tab, "has changed on the host"))
    .toBeVisible()
    .finally(() => clearInterval(growing));
  host.write("harbour/long.txt", `after\n${long}`);
  await expect(lines(tab).first()).toHaveText("after");

  await tab.button("Back to the list").click();
  await tab.button("chart.bmp").click();
  const picture = tab.page.getByRole("img", { name: "chart.bmp" });
  await expect(picture).toHaveJSProperty("naturalWidth", 1);
  host.write("harbour/chart.bmp", bitmap(2));
  await refresh(tab);
  await expect(picture).toHaveJSProperty("naturalWidth", 2);

  await tab.button("Back to the list").click();
  host.write("harbour/elsewhere.txt");
  await expect(tab.button("elsewhere.txt")).toBeVisible();
});

test("a second tab wipes none of the first one's unsaved text", async ({ tab, newTab, host }) => {
  host.write("harbour/log.txt", "one");
  const second = await newTab();
  await second.go();
  await open(second, "log.txt");
  await expect(editor(second)).toHaveText("one");
  await tab.page.bringToFront();
  await open(tab, "log.txt");
  await append(tab, " first");
  await expect.poll(() => tab.stored("edits")).toHaveLength(1);

  await second.page.bringToFront();
  await expect(editor(second)).toHaveText("one first");
  await editor(second).fill("second");
  await expect(notice(second, "another tab")).toBeVisible();
  await second.page.close();
  await tab.page.reload();
  await expect(editor(tab)).toHaveText("one first");

  await tab.button("Compare").click();
  await expect(tab.dialog.locator('[data-kind="added"]')).toContainText("second");
  await inspect(tab, "phone-other-tab");
  await tab.page.setViewportSize({ width: 1440, height: 900 });
  await inspect(tab, "desktop-other-tab");
  await tab.button("Switch to that text").click();
  await tab.button("Save").click();
  await expect(tab.button("Saved")).toBeVisible();
  expect(host.read("harbour/log.txt")).toBe("second");
  await tab.button("Compare").click();
  await expect(tab.dialog.locator('[data-kind="added"]')).toContainText("one first");
  await tab.button("Discard that text").click();
  await expect.poll(() => tab.stored("edits")).toEqual([]);
});
