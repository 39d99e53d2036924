// What agents offer, and what a prompt can carry.

import { join } from "node:path";
import { expect, PHONE, test } from "./rig";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test.describe("on a bare host", () => {
  test.use({ setUp: { change: (host) => Object.assign(host, { agents: {}, folders: [] }) } });

  test("starting says how to get a workspace and an agent", async ({ tab, host }) => {
    await expect(tab.heading("No conversations yet")).toBeVisible();
    await tab.go("#/new");
    await expect(tab.page.getByText(/npm .*opencode-ai/)).toBeVisible();
    await expect(tab.button("Start")).toBeDisabled();
    await tab.page.getByLabel("Folder on the host").fill(`${host.workspace}/nowhere`);
    await tab.button("Add workspace").click();
    await expect(tab.page.getByRole("alert")).toContainText("nowhere");
    await tab.page.getByLabel("Folder on the host").fill(host.workspace);
    await tab.button("Add workspace").click();
    await expect(tab.page.getByRole("radio", { name: "harbour" })).toBeChecked();
  });
});

test("the pickers wake the agent, and choices outlive a restart and seed the next conversation", async ({
  tab,
  host,
}) => {
  await tab.open(await host.chat());
  const picker = tab.page.getByRole("button", { name: "Model and mode" });
  await expect(picker).toBeVisible();
  expect(await tab.requests("chat.wake")).toEqual([]);
  await picker.click();
  for (const name of ["Large", "Auto"]) {
    await tab.page.getByRole("radio", { name }).click();
    await expect(tab.page.getByRole("radio", { name })).toBeChecked();
  }
  await tab.button("Close").click();
  await expect(picker).toContainText("Auto · Large");
  await tab.send("say Hello");
  await expect(tab.records("agent")).toHaveText("Hello");
  await expect(tab.state).toHaveText("Idle");

  await host.stop();
  await host.start();
  await tab.send("settings\nsay . \nrecall");
  await expect(tab.records("agent")).toHaveText(["Hello", 'Using large in auto mode. Earlier prompts: ["say Hello"]']);

  await tab.page.getByRole("link", { name: "New conversation" }).click();
  await tab.page.getByRole("radio", { name: "scripted" }).check();
  await tab.button("Start").click();
  await expect(picker).toContainText("Auto · Large");
});

test("the transcript says when an agent could not resume", async ({ tab, host }) => {
  await tab.open(await host.chat("say Hello"));
  await host.stop();
  host.write("agent/start", "no-resume");
  await host.start();
  await tab.send("say Again");
  await expect(tab.records("notice")).toContainText("could not resume its context");
});

test("a slash offers the agent's commands, and an at sign the workspace's files", async ({ tab, host }) => {
  host.write("harbour/src/tide table.rs");
  await tab.open(await host.chat());
  await expect(tab.state).toHaveText("Idle");
  await tab.composer.pressSequentially("/");
  await expect(tab.page.getByRole("option")).toContainText(["/review", "/compact"]);
  await tab.composer.press("Enter");
  await tab.composer.pressSequentially("@tide");
  await tab.page.getByRole("option", { name: "@src/tide table.rs" }).click();
  await tab.composer.press("Enter");
  await expect.poll(host.prompts).toEqual(["/review @src/tide table.rs "]);
  expect(host.received()[0]?.prompt).toContainEqual(expect.objectContaining({ type: "resource_link" }));
});

test("thoughts, plans, usage and cost are shown", async ({ tab, host }) => {
  await tab.open(await host.chat("think Hmm, tides\nplan 0\nplan 2\nusage"));
  await expect(tab.records("thought")).toContainText("Hmm, tides");
  await expect(tab.records("plan")).toContainText("2 of 3");
  await expect(tab.page.locator(".bar")).toContainText(/\$0\.42.*2[67]% of context/);
});

test("a picture and a large file reach the agent, and come back", async ({ tab, host }) => {
  await tab.open(await host.chat());
  const large = Buffer.alloc(2 << 20, "tide");
  await tab.page.locator("input[type=file]").setInputFiles([
    { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") },
    { name: "chart.bin", mimeType: "application/octet-stream", buffer: large },
  ]);
  await expect(tab.button("Remove chart.bin")).toBeVisible();
  await tab.send("say Seen");
  await expect(tab.records("agent")).toHaveText("Seen");
  expect(host.received()[0]?.prompt).toContainEqual(expect.objectContaining({ type: "image", data: PIXEL }));
  await expect(tab.page.getByAltText("dot.png")).toHaveJSProperty("naturalWidth", 1);
  const saving = tab.page.waitForEvent("download");
  await tab.page.getByRole("button", { name: "chart.bin" }).click();
  expect(Buffer.concat(await (await (await saving).createReadStream()).toArray()).equals(large)).toBe(true);
});

test("a file or a prompt over its limit is refused at once, and the text stays", async ({ tab, host }) => {
  await tab.open(await host.chat());
  host.write("huge.bin", Buffer.alloc(11 << 20));
  await tab.page.locator("input[type=file]").setInputFiles(join(host.root, "huge.bin"));
  await expect(tab.page.getByRole("alert")).toContainText("up to 10 MiB");
  await tab.send(`${"é".repeat(39)} `.repeat(13_500));
  await expect(tab.page.getByRole("alert")).toContainText("up to 1 MiB");
  expect(await tab.composer.inputValue()).toHaveLength(540_000);
});

test("the Enter that confirms an input method's text does not send, nor does a phone's", async ({
  tab,
  host,
  newDevice,
}) => {
  const id = await host.chat();
  await tab.open(id);
  await tab.composer.focus();
  const keyboard = await tab.page.context().newCDPSession(tab.page);
  await keyboard.send("Input.imeSetComposition", { text: "しお", selectionStart: 2, selectionEnd: 2 });
  await keyboard.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await keyboard.send("Input.insertText", { text: "潮" });
  // Safari's order: the composition ends first.
  await keyboard.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await expect(tab.composer).toHaveValue("潮");
  await tab.composer.press("Enter");
  await expect.poll(host.prompts).toEqual(["潮"]);

  const phone = await newDevice(PHONE);
  await phone.open(id);
  await phone.composer.pressSequentially("one\ntwo");
  await expect(phone.composer).toHaveValue("one\ntwo");
});

test("a conversation from the agent's own CLI is imported, and importing again only adds", async ({ tab, host }) => {
  const session = (...texts: string[]) =>
    texts.map((text, n) => ({
      sessionUpdate: n % 2 ? "agent_message_chunk" : "user_message_chunk",
      content: { type: "text", text },
      messageId: `m${n}`,
    }));
  for (const texts of [
    ["Begun elsewhere", "Indeed"],
    ["Begun elsewhere", "Indeed", "And on", "Quite"],
  ]) {
    host.write(
      "agent/own.session",
      session(...texts)
        .map((update) => JSON.stringify(update))
        .join("\n"),
    );
    await tab.go("#/new");
    await tab.page.getByRole("radio", { name: "scripted" }).check();
    await tab.button("Import from the agent’s CLI").click();
    await tab.button(texts.length > 2 ? "Import again" : "Import").click();
    await expect(tab.records()).toHaveText(texts);
  }
  await expect(tab.listed("Recent")).toHaveCount(1);
});
