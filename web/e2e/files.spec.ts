// The Files panel, against real files.

import * as fs from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SCRIPT = "localStorage.ran=1";

const editor = ({ page }: Tab) => page.locator(".cm-content");
const back = (tab: Tab) => tab.button("Back to the list").click();

async function append(tab: Tab, text: string) {
  await editor(tab).click();
  await tab.page.keyboard.press("Control+End");
  await tab.page.keyboard.insertText(text);
}

async function name(tab: Tab, text: string, verb: string) {
  await tab.dialog.getByLabel("Name", { exact: true }).fill(text);
  await tab.button(verb, tab.dialog).click();
}

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    test.use(options);

    test("files with awkward names are created, found, renamed and deleted", async ({ tab, host }) => {
      host.write("harbour/two\nlines.txt", "kept");
      host.write("harbour/src/tides.rs");
      await tab.openTool("Files");
      for (const [kind, text] of [
        ["New folder", "-rf côte"],
        ["New file", "--bouée $(x).txt"],
      ] as const) {
        await tab.button("New file or folder").click();
        await tab.button(kind).click();
        await name(tab, text, "Create");
        if (kind === "New folder") await tab.button(text).click();
      }
      await append(tab, "red");
      await tab.page.keyboard.press("Control+s");
      await expect(tab.button("Saved")).toBeVisible();
      expect(host.read("harbour/-rf côte/--bouée $(x).txt")).toBe("red");
      await back(tab);

      await tab.button("harbour").click();
      await tab.button("Actions for two␊lines.txt").click();
      await tab.button("Rename").click();
      await name(tab, "src/tides.rs", "Rename");
      await expect(tab.dialog.getByRole("alert")).toBeVisible();
      await name(tab, "src/three␊lines.txt", "Rename");
      await expect(tab.button("two␊lines.txt")).toBeHidden();
      expect(host.read("harbour/src/three\nlines.txt")).toBe("kept");
      await inspect(tab, `${size}-files`);

      await tab.button("Actions for -rf côte").click();
      await tab.button("Delete").click();
      await expect(tab.dialog).toContainText("everything in it");
      await tab.button("Delete").click();
      await expect(tab.button("-rf côte")).toBeHidden();
      expect(fs.readdirSync(host.workspace)).toEqual(["src"]);

      await tab.page.getByLabel("Find a file by name").fill("lines");
      await tab.button("src/three␊lines.txt").click();
      await expect(editor(tab)).toHaveText("kept");
    });

    test("unsaved text outlasts other files, a reload and a conflict", async ({ tab, host }) => {
      const code = (hour: number) => `\ufeff// High\rwater\r\nconst HOUR: u8 = ${hour};\r\n`;
      host.write("harbour/tides.rs", code(11));
      host.write("harbour/other.txt", "other");
      await tab.openTool("Files");
      await tab.button("tides.rs").click();
      await append(tab, "// mine");
      await back(tab);
      await tab.button("other.txt").click();
      await expect(editor(tab)).toHaveText("other");
      await back(tab);
      await tab.button("tides.rs", tab.page.getByRole("region", { name: "Unsaved" })).click();
      await tab.page.reload();
      await expect(editor(tab)).toContainText("// mine");
      await tab.is("online");
      await inspect(tab, `${size}-editor`);

      host.write("harbour/tides.rs", code(12));
      await tab.button("Save").click();
      await expect(tab.dialog.locator('[data-kind="removed"]')).toContainText("= 12");
      await expect(tab.dialog.locator('[data-kind="added"]')).toContainText(["= 11", "// mine"]);
      expect(host.read("harbour/tides.rs")).toBe(code(12));
      await inspect(tab, `${size}-file-conflict`);
      await tab.button("Replace the host’s with mine").click();
      await expect(tab.button("Saved")).toBeVisible();
      expect(host.read("harbour/tides.rs")).toBe(`${code(11)}// mine`);
      await expect.poll(() => tab.stored("edits")).toEqual([]);

      await append(tab, " too");
      fs.rmSync(join(host.workspace, "tides.rs"));
      await tab.button("Save").click();
      await tab.button("Create it again with mine").click();
      await expect(tab.button("Saved")).toBeVisible();
      expect(host.read("harbour/tides.rs")).toContain("// mine too");
    });
  });
}

test("what is typed while a save is on a lost link stays unsaved, and saves next", async ({ tab, host, network }) => {
  host.write("harbour/log.txt", "one");
  await tab.openTool("Files");
  await tab.button("log.txt").click();
  await append(tab, " two");
  network.stall();
  await tab.button("Save").click();
  await append(tab, " three");
  network.cut();
  await expect(tab.button("Save")).toBeEnabled();
  expect(host.read("harbour/log.txt")).toBe("one two");
  await tab.button("Save").click();
  await expect(tab.button("Saved")).toBeVisible();
  expect(host.read("harbour/log.txt")).toBe("one two three");
});

test("a reader gets previews that run nothing, downloads, and no way to edit", async ({ newDevice, host }) => {
  const hostile = `<script>${SCRIPT}</script><img src="x" onerror="${SCRIPT}">`;
  host.write("harbour/notes.md", `# Tides\n\nHigh\nwater\n\n${hostile}\n\n[go](javascript:${SCRIPT})`);
  host.write("harbour/page.html", hostile);
  host.write(
    "harbour/buoy.svg",
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 2" onload="${SCRIPT}"><circle cx="2" cy="1" r="1" fill="red"/></svg>`,
  );
  host.write("harbour/dot.png", Buffer.from(PNG, "base64"));
  host.write("harbour/latin.txt", Buffer.from([0x63, 0xf4, 0x74, 0x65]));
  host.write("harbour/large.log", "x".repeat(6 << 20));
  const tab = await newDevice({ scope: "read", ...PHONE });
  const { page } = tab;
  const open = async (file: string) => {
    await back(tab);
    await tab.button(file).click();
  };
  await tab.openTool("Files");
  await tab.button("Actions for notes.md").click();
  await expect(tab.dialog.locator(".menu-item")).toHaveText(["Download"]);
  await tab.button("Close").click();
  await expect(page.getByRole("button", { name: /^(Upload|New file)/ })).toHaveCount(0);

  await tab.button("notes.md").click();
  await expect(tab.heading("Tides")).toBeVisible();
  await expect(page.locator(".markdown :is(script, img, a, br)")).toHaveCount(0);
  await inspect(tab, "phone-markdown");
  await open("buoy.svg");
  const centre = (canvas: HTMLCanvasElement) =>
    canvas
      .getContext("2d")
      ?.getImageData(canvas.width / 2, canvas.height / 2, 1, 1)
      .data.join();
  await expect.poll(() => page.getByRole("img", { name: "buoy.svg" }).evaluate(centre)).toBe("255,0,0,255");
  await open("dot.png");
  await expect(page.getByRole("img", { name: "dot.png" })).toHaveJSProperty("naturalWidth", 1);
  await open("page.html");
  await append(tab, "typed");
  await expect(editor(tab)).toHaveText(hostile);
  await expect(page.getByRole("button", { name: /^Save/ })).toHaveCount(0);
  expect(await page.evaluate(() => localStorage.getItem("ran"))).toBeNull();

  await open("latin.txt");
  await expect(tab.heading("Not a text file")).toBeVisible();
  await open("large.log");
  await expect(tab.heading("Too large to edit here")).toBeVisible();
  await expect(tab.button("Download")).toBeVisible();
  await inspect(tab, "phone-large-file");
});

test("a large folder comes a page at a time, and takes a dropped file", async ({ tab, host }) => {
  host.write("harbour/many/000000");
  const entry = (index: number) => join(host.workspace, "many", String(index).padStart(6, "0"));
  // Links are quicker to make than files, but a file system allows only so many to each.
  for (let index = 1; index < 5_000; index++) {
    if (index % 1_000) fs.linkSync(entry(index - 1), entry(index));
    else fs.writeFileSync(entry(index), "");
  }
  await tab.openTool("Files");
  await tab.button("many").click();
  const list = tab.page.getByRole("group", { name: "Folder contents" });
  for (const count of ["500", "1,000"]) {
    await expect(tab.page.getByText(`${count} of 5,000`)).toBeVisible();
    await list.evaluate((element) => element.scrollTo({ top: element.scrollHeight }));
  }
  await expect(tab.button("000999")).toBeInViewport();
  expect(await list.locator(".entry").count()).toBeLessThan(100);

  await tab.button("harbour").click();
  const dataTransfer = await tab.page.evaluateHandle(() => {
    const dragged = new DataTransfer();
    dragged.items.add(new File(["soundings"], "dropped.txt"));
    return dragged;
  });
  await list.dispatchEvent("drop", { dataTransfer });
  await expect(tab.button("dropped.txt")).toBeVisible();
  expect(host.read("harbour/dropped.txt")).toBe("soundings");
});

test("an admin adds a workspace by browsing the host's folders, and removes it", async ({ newDevice, host }) => {
  for (const folder of [".cache", "code/léman charts", "code/buoys"]) host.write(`home/${folder}/x`);
  const tab = await newDevice(PHONE);
  await tab.go("#/host");
  await tab.button("Browse folders").click();
  await expect(tab.dialog.locator(".menu-item")).toHaveText(["code", ".cache"]);
  for (const step of ["code", "buoys"]) await tab.button(step).click();
  await expect(tab.button("Add buoys")).toBeVisible();
  await tab.button("Parent folder").click();
  await expect(tab.button("Add code")).toBeVisible();
  await inspect(tab, "phone-host-folders");
  await tab.button("léman charts").click();
  await tab.button("Add léman charts").click();
  await expect(tab.page.getByRole("main")).toContainText(join(host.root, "home/code/léman charts"));
  await expect(tab.dialog).toBeHidden();

  await tab.button("Remove léman charts").click();
  await tab.dialog.getByRole("button", { name: "Remove", exact: true }).click();
  await expect(tab.page.getByRole("main")).not.toContainText("léman charts");
  expect(await host.cli("workspace", "list")).toMatchObject([{ path: host.workspace }]);
  expect(host.read("home/code/léman charts/x")).toBe("");
});
