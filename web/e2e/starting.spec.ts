// Starting a conversation in one step, and getting around with the keyboard.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { publish } from "./rig/git";
import { inspect } from "./rig/inspect";

test.describe("on a phone", () => {
  // The set-up counts its runs, and waits for the test.
  const script = `echo ran >> "$HOME/runs"; read go < "$HOME/go"`;
  test.use({ ...PHONE, setUp: { change: (host) => (host.settings.worktree_setup = ["sh", "-c", script]) } });

  test("a first prompt survives being offline, a double tap, reloads and a second tab", async ({
    tab,
    host,
    network,
    newTab,
  }) => {
    const { page } = tab;
    const git = (...args: string[]) => execFileSync("git", args, { cwd: host.workspace, encoding: "utf8" });
    publish(host);
    git("branch", "release");
    git("branch", "settings");
    execFileSync("mkfifo", [join(host.root, "home/go")]);
    await host.chat("say Earlier");

    await tab.go("#/new");
    await tab.firstPrompt.fill("settings");
    await page
      .getByRole("main")
      .locator("input[type=file]")
      .setInputFiles({ name: "tides.txt", mimeType: "text/plain", buffer: Buffer.from("noon") });
    await page.getByRole("combobox", { name: "Model" }).selectOption("Large");
    await page.getByLabel("Begin in a new worktree").check();
    await page.getByRole("combobox", { name: "From" }).selectOption("release");
    await expect.poll(() => tab.stored("files")).toHaveLength(1);
    await page.reload();
    await expect(tab.firstPrompt).toHaveValue("settings");
    await expect(page.getByLabel("New branch")).toHaveValue("settings-2");
    await expect(page.getByRole("combobox", { name: "Model" })).toHaveValue("large");
    await inspect(tab, "phone-first-prompt");

    network.down();
    await tab.is("offline");
    await tab.button("Start").dblclick();
    await expect(page.getByRole("main")).toContainText("starts when connected");
    await inspect(tab, "phone-first-prompt-offline");
    network.up();
    await expect.poll(() => host.read("home/runs")).toBe("ran\n");
    await page.reload();
    await expect(page.getByRole("main")).toContainText("running its set-up");
    const second = await newTab();
    await second.go("#/new");
    await expect.poll(() => second.requests("worktree.create")).not.toEqual([]);
    await expect(second.firstPrompt).toHaveValue("");

    await fs.promises.writeFile(join(host.root, "home/go"), "\n");
    await page.bringToFront();
    await expect(tab.records("agent")).toContainText("Using large");
    await expect(tab.records("user")).toContainText("tides.txt");
    await expect.poll(() => tab.stored("outbox")).toEqual([]);
    expect([host.prompts().length, (await host.cli("chat", "list")).length, host.read("home/runs")]).toEqual([
      2,
      2,
      "ran\n",
    ]);
    expect(await host.cli("workspace", "list")).toMatchObject([
      { worktree: null },
      { worktree: { branch: "settings-2", base: "release" } },
    ]);

    await tab.go("#/new");
    await expect(page.getByRole("radio", { name: "harbour" })).toBeChecked();
    await expect(page.getByRole("combobox", { name: "Model" })).toHaveValue("large");
  });
});

test("an offered folder is added by a tap, and a start that fails can be edited", async ({ newTab, host }) => {
  const tab = await newTab();
  const folder = join(host.root, "tide & time");
  host.write("tide & time/README.md");
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@harbour.test", ...args], {
      cwd: folder,
      stdio: "pipe",
    });
  git("init", "-b", "main");
  git("commit", "--allow-empty", "-m", "Begin");
  await tab.go(`${await host.invite()}&${String(new URLSearchParams({ folder }))}`);
  await expect(tab.page.getByRole("region", { name: "Work in this folder?" })).toContainText(folder);
  await expect(tab.button("Start")).toBeDisabled();
  await inspect(tab, "desktop-offered-folder");
  await tab.button("Use this folder").click();
  await expect(tab.page.getByRole("radio", { name: "tide & time" })).toBeChecked();

  // The box suggests files and takes dropped ones, as a conversation's does.
  await tab.firstPrompt.fill("@READ");
  await expect(tab.page.getByRole("option", { name: "@README.md" })).toBeVisible();
  await tab.firstPrompt.press("Tab");
  await expect(tab.firstPrompt).toHaveValue("@README.md ");
  await tab.firstPrompt.evaluate((field) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["noon"], "tides.txt"));
    field.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  });
  await expect(tab.button("Remove tides.txt")).toBeVisible();

  // Enter does nothing until the page knows the workspace's agents.
  const startWithEnter = async () => {
    await expect(tab.button("Start")).toHaveJSProperty("disabled", false);
    await tab.firstPrompt.press("Enter");
  };
  await tab.firstPrompt.fill("say Hello");
  await tab.page.getByLabel("Begin in a new worktree").check();
  await tab.page.getByLabel("New branch").fill("two..dots");
  await startWithEnter();
  await expect(tab.page.getByRole("alert")).toContainText("cannot name a branch");
  await expect(tab.listed("Not started yet")).toContainText("say Hello");
  await tab.button("Edit").click();
  await expect(tab.firstPrompt).toHaveValue("say Hello");
  await tab.page.getByLabel("New branch").fill("");
  await startWithEnter();
  await expect(tab.records("agent")).toHaveText("Hello");
  await expect(tab.records("user")).toContainText("tides.txt");
  await expect(tab.state).toHaveText("Idle");
  await expect(tab.page.locator(".facts").first()).toContainText("say-hello");
  expect(await host.cli("chat", "list")).toHaveLength(1);

  // Later activity elsewhere does not change where the next conversation starts.
  await host.chat("say Elsewhere");
  await expect(tab.listed("Recent").first()).toContainText("Elsewhere");
  await tab.go("#/new");
  await expect(tab.page.getByRole("radio", { name: "tide & time" })).toBeChecked();
});

test("keys and the palette reach what needs the user, and a failure is one step from the Timeline", async ({
  tab,
  host,
}) => {
  const { page } = tab;
  const failed = await host.chat("fail The model is overloaded.");
  const first = await host.chat("run make charts");
  const second = await host.chat("run make tides");
  await expect(tab.listed("Needs you")).toHaveText([/tides/, /charts/, /overloaded/]);
  for (const [key, id] of [
    ["Alt+j", second],
    ["Alt+j", first],
    ["Alt+k", second],
  ] as const) {
    await page.keyboard.press(key);
    await expect(tab.list.locator("[aria-current=page]")).toHaveAttribute("href", `#/c/${id}`);
  }

  await page.keyboard.press("ControlOrMeta+k");
  await expect(tab.dialog.getByRole("option", { selected: true })).toContainText("Next conversation that needs you");
  await inspect(tab, "desktop-palette");
  await page.keyboard.type("overl harb");
  await expect(tab.dialog.getByRole("option")).toHaveCount(1);
  await page.keyboard.press("Enter");
  await expect(tab.state).toHaveText("Failed");
  await page.getByRole("link", { name: "See what went wrong" }).click();
  await expect(page).toHaveURL(new RegExp(`#/timeline/conversation/${failed}`));

  await tab.open(failed);
  await tab.send("say Recovered");
  await expect(tab.records("agent")).toHaveText("Recovered");
  await tab.transcript.getByRole("link", { name: "See what went wrong" }).click();
  await expect(page).toHaveURL(new RegExp(`#/timeline/conversation/${failed}/\\d+$`));
});
