// Tests the prompts that an agent's browser shows outside the page: credentials, file choosers and downloads.

import { readFile } from "node:fs/promises";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import { Panel } from "./rig/panel";
import { ACCOUNT, SPOTS } from "./rig/site";

test.describe.configure({ timeout: 150_000 });
test.use(PHONE);

test("a holder signs in over HTTP, uploads files and saves a download", async ({ tab, site }) => {
  const { page } = tab;
  const panel = new Panel(tab);
  const prompt = page.getByRole("alertdialog");
  await page.evaluate(() => (window.showSaveFilePicker = undefined));
  await tab.openTool("Browser");
  await panel.enter(site.url("papers"));
  await expect(prompt).toContainText(`Sign in to http://${site.name}`, { timeout: 60_000 });
  await expect(prompt).toContainText("Harbour <b>papers</b>");
  await prompt.getByLabel("User name").fill(ACCOUNT.email);
  await prompt.getByLabel("Password").fill("wrong");
  await panel.button("Sign in").tap();
  await expect(prompt).toContainText("were not accepted");
  await prompt.getByLabel("Password").fill(ACCOUNT.password);
  await inspect(tab, "phone-http-sign-in");
  // Opening a password manager switches to another app.
  await tab.setHidden(true);
  await expect(panel.button("Sign in")).toBeDisabled();
  await tab.setHidden(false);
  await panel.button("Sign in").tap();
  await panel.shows("account");
  await panel.fitted();

  await panel.tap(SPOTS.upload);
  await expect(prompt).toContainText("The page asks for files");
  await inspect(tab, "phone-chooser");
  const chooser = page.waitForEvent("filechooser");
  await panel.button("Choose…").tap();
  // The phone's file chooser is another app too.
  await tab.setHidden(true);
  await expect(panel.button("Cancel")).toBeDisabled();
  const papers = { "licence.txt": "A licence. ".repeat(200_000), "note.txt": "A note." };
  const files = Object.entries(papers).map(([name, text]) => ({
    name,
    mimeType: "text/plain",
    buffer: Buffer.from(text),
  }));
  await (await chooser).setFiles(files);
  await inspect(tab, "phone-uploading");
  await tab.setHidden(false);
  await expect.poll(() => Object.entries(papers).every(([name, text]) => site.uploads[name] === text)).toBe(true);
  await expect(prompt).toBeHidden();

  await panel.fitted();
  await panel.tap(SPOTS.download);
  const downloads = page.getByRole("list", { name: "Downloads" });
  await expect(downloads).toContainText("Saved in the workspace as .daymark/downloads/tides.csv");
  await inspect(tab, "phone-downloads");
  const saved = page.waitForEvent("download");
  await panel.button("Save tides.csv to this device").tap();
  expect(await readFile(await (await saved).path(), "utf8")).toBe("high,low");
  await panel.button("Dismiss tides.csv").tap();
  await expect(downloads).toBeHidden();
});
