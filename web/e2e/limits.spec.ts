// Tests the limits of docs/limits.md that need a real page: at each limit, and one past it.

import { execFileSync } from "node:child_process";
import type { LoggedEvent } from "../src/core/protocol/types";
import { several } from "../src/testing/several";
import { expect, test } from "./rig";
import { Terminal } from "./rig/terminal";
import { Timeline } from "./rig/timeline";

test("a diff shows 4,000 characters of a line", async ({ tab, host }) => {
  execFileSync("git", ["init"], { cwd: host.workspace, env: { PATH: process.env.PATH }, stdio: "pipe" });
  const line = "x".repeat(3_999);
  host.write("harbour/long.txt", `${line}a\n${line}ab\n${line}🌊\n`);

  // Only the lines in view are drawn.
  await tab.page.setViewportSize({ width: 2400, height: 2000 });
  await tab.openTool("Changes");
  await tab.button("long.txt, New").click();
  await expect(tab.page.locator(".diff-line .verbatim")).toHaveText([
    `${line}a`,
    `${line}a and 1 more character`,
    `${line} and 2 more characters`,
  ]);
});

test("32 files can be unsaved, and the next opens read-only", async ({ tab, host }) => {
  for (const name of ["last", "over"]) host.write(`harbour/${name}.txt`, name);
  const editor = tab.page.locator(".cm-content");
  const { page } = tab;
  const unsaved = page.locator(".unsaved .entry");
  async function append(file: string, text: string) {
    await tab.button(file).first().click();
    await editor.getByText(file.replace(".txt", "")).click();
    await page.keyboard.press("Control+End");
    await page.keyboard.insertText(text);
  }

  const [workspace] = await host.cli<{ id: string }>("workspace", "list");
  const [known] = await tab.stored<{ key: string }>("hosts");
  for (const path of several(31, (n) => `${n}.txt`)) {
    await tab.store("edits", { path, text: "", sha256: "0".repeat(64) }, [known?.key ?? "", workspace?.id ?? "", path]);
  }
  await tab.openTool("Files");
  await expect(unsaved).toHaveCount(31);
  await append("last.txt", " one");
  await expect(unsaved).toHaveCount(32);

  await append("over.txt", " refused");
  await expect(page.locator(".caution")).toContainText("32");
  await expect(editor).toHaveText("over");
  await append("last.txt", " two");
  await expect(editor).toHaveText("last one two");
  await expect(unsaved).toHaveCount(32);
});

test("the Timeline's Details shows 20,000 characters of a text, and a search takes 200", async ({ tab, host }) => {
  const text = `say ${"é".repeat(19_996)}`;
  const id = await host.chat();
  const timeline = new Timeline(tab);
  const search = tab.page.getByRole("searchbox");
  await search.fill("x".repeat(201));
  await expect(search).toHaveValue("x".repeat(200));

  for (const prompt of [text, `${text}é`]) await host.send(id, prompt);
  const [whole, over] = await host.cli<LoggedEvent>("replay", "--type", "MessageAccepted");
  for (const [event, shown] of [
    [whole, text],
    [over, `${text}…`],
  ] as const) {
    await tab.go(`#/timeline/conversation/${id}/${event?.revision}`);
    await timeline.show("Details");
    await expect(timeline.field("text")).toHaveText(`text "${shown}"`);
  }
});

test("50 suggestions are made for a word of up to 200 characters", async ({ tab, host }) => {
  const id = await host.chat();
  await tab.open(id);
  for (const over of [0, 1]) {
    const long = "x".repeat(199 + over);
    const availableCommands = [...several(50 + over, (n) => ({ name: `c${over}-${n}` })), { name: long }];
    await host.send(id, `notify ${JSON.stringify({ sessionUpdate: "available_commands_update", availableCommands })}`);
    await tab.composer.fill(`/c${over}-`);
    await expect(tab.page.getByRole("option")).toHaveCount(50);
    await tab.composer.fill(`/${long}`);
    await expect(tab.page.getByRole("option")).toHaveCount(1 - over);
  }
});

test("the Timeline shows 40 records of a past transcript at a time", async ({ tab, host }) => {
  for (const over of [0, 1]) {
    const id = await host.chat(`many ${39 + over}`);
    const [ended] = await host.cli<LoggedEvent>("replay", `conversation/${id}`, "--type", "TurnEnded");
    await tab.go(`#/timeline/conversation/${id}/${ended?.revision}`);
    await new Timeline(tab).show("Transcript");
    await expect(tab.button("Earlier records")).toHaveCount(over);
    await expect(tab.records()).toHaveCount(40);
  }
});

test("8 terminals keep their screens in the page", async ({ tab }) => {
  const terminal = await Terminal.open(tab);
  const views = tab.page.locator(".terminal-view");
  for (let count = 2; count <= 9; count++) {
    await terminal.add();
    await expect(views).toHaveCount(Math.min(count, 8));
  }
});
