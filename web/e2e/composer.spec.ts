// The composer sends what the user wrote: its text, its files and its mentions.

import { expect, test } from "./rig";

test("a second tab shares the draft, and a paste and an immediate Enter send both text and file", async ({
  tab,
  host,
  newTab,
}) => {
  const id = await host.chat();
  const second = await newTab();
  for (const each of [second, tab]) await each.open(id);
  await tab.composer.fill("half a thought");
  await expect(second.composer).toHaveValue("half a thought");
  await tab.composer.clear();

  await tab.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await tab.page.evaluate(async () => {
    const canvas = new OffscreenCanvas(1, 1);
    canvas.getContext("2d");
    await navigator.clipboard.write([
      new ClipboardItem({ "text/plain": "say Seen", "image/png": canvas.convertToBlob() }),
    ]);
    // Delay reading the file until after Enter.
    const entered = new Promise((resolve) => addEventListener("keyup", ({ key }) => key === "Enter" && resolve(null)));
    File.prototype.arrayBuffer = function () {
      return entered.then(() => new Response(this).arrayBuffer());
    };
  });
  await tab.composer.press("ControlOrMeta+v");
  await tab.composer.press("Enter");
  await expect.poll(host.prompts).toEqual(["say Seen"]);
  expect(host.received()[0]?.prompt).toContainEqual(expect.objectContaining({ type: "image" }));
  for (const each of [second, tab]) await expect(each.composer).toHaveValue("");
});

test("Enter sends a word that begins with @, and a message mentions the files that it names", async ({ tab, host }) => {
  for (const path of ["src/types.ts", "notes.md", "tide table.rs"]) host.write(`harbour/${path}`);
  await tab.open(await host.chat());
  await expect(tab.state).toHaveText("Idle");
  const option = tab.page.getByRole("option", { name: "@src/types.ts" });
  await tab.composer.pressSequentially("say install @types");
  await expect(option).toBeVisible();
  await tab.composer.press("Enter");

  await tab.composer.pressSequentially("say @typ");
  await expect(option).toBeVisible();
  for (const key of ["ArrowDown", "Enter", "Backspace"]) await tab.composer.press(key);
  await tab.composer.pressSequentially("x, @notes.md and @tide table.rs.");
  await tab.composer.press("Enter");

  await expect.poll(host.prompts).toEqual(["say install @types", "say @src/types.tsx, @notes.md and @tide table.rs."]);
  expect(host.received().map(({ prompt }) => prompt.slice(1))).toMatchObject([
    [],
    [{ name: "notes.md" }, { name: "tide table.rs" }],
  ]);

  await tab.send("wait go");
  await tab.send("say @notes.md");
  await tab.button("Edit", tab.queue.filter({ hasText: "notes.md" })).click();
  await tab.dialog.getByRole("textbox").fill("say @src/types.ts");
  await tab.button("Save").click();
  await expect(tab.dialog).toBeHidden();
  host.write("harbour/go", "");
  await expect.poll(() => host.received()[3]?.prompt.slice(1)).toMatchObject([{ name: "src/types.ts" }]);
});
