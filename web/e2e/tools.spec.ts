// Tests the tool panel: its layout, what it loads, and which tabs each device sees.

import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import { Terminal } from "./rig/terminal";

test("on a wide screen the tools open beside the conversation, and load only then", async ({ tab, host }) => {
  const scripts = () =>
    tab.page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .map(({ name }) => name)
        .join(),
    );
  await tab.open(await host.chat("Why does the tide test fail?"));
  expect(await scripts()).not.toMatch(/Panel/);
  await tab.button("Tools").click();
  const terminal = new Terminal(tab);
  await terminal.add();
  expect(await scripts()).toMatch(/TerminalPanel/);
  expect(await terminal.ask("$PWD")).toBe(host.workspace);
  await expect(tab.composer).toBeVisible();
  await inspect(tab, "desktop-tools");

  await tab.page.keyboard.press("Control+Shift+ArrowUp");
  await expect(terminal.tabs).toBeFocused();
  await tab.button("Close the tools").click();
  await expect(terminal.view).toBeHidden();
  await expect(tab.button("Tools")).toBeFocused();
});

test("a device sees only the tools that it may use", async ({ newDevice }) => {
  const { page } = await newDevice({ scope: "read" });
  await page.getByRole("link", { name: "harbour" }).click();
  await expect(page.getByRole("tablist", { name: "Tools" }).getByRole("tab")).toHaveText(["Files", "Changes"]);
});

test.describe("on a phone", () => {
  test.use(PHONE);

  test("the tools fill the screen, and going back finds the draft", async ({ tab, host }) => {
    const conversation = await host.chat("Why does the tide test fail?");
    await expect(tab.listed("Recent")).toBeVisible();
    await inspect(tab, "phone-workspaces");
    await tab.open(conversation);
    await tab.composer.fill("Half a thought");
    await tab.button("Tools").tap();
    await expect(tab.heading("No terminal is open")).toBeVisible();
    await expect(tab.composer).toBeHidden();
    await inspect(tab, "phone-tools");
    await tab.page.getByRole("tab", { name: "Files" }).tap();
    await tab.page.goBack();
    await expect(tab.composer).toHaveValue("Half a thought");
  });
});
