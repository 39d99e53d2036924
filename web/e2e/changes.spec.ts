// The Changes panel and worktrees, against real git.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import type { Host } from "./rig/host";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const tides = (hour: number) => `/// The next high water at a port, by the clock that the harbour master keeps.
pub fn next_high(table: &TideTable, port: Port) -> Time {
    let noon = Time::at(${hour}, 0);
    table.after(port, noon)
}
`;

function git(host: Host, folder: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, HOME: join(host.root, "home") };
  return execFileSync("git", args, { cwd: join(host.root, folder), env, encoding: "utf8", stdio: "pipe" }).trim();
}

function init(host: Host) {
  host.write("home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
  git(host, "harbour", "init", "-b", "main");
}

function commit(host: Host, folder: string, path: string, text: string, subject: string) {
  host.write(`${folder}/${path}`, text);
  git(host, folder, "add", "-A");
  git(host, folder, "commit", "-m", subject);
}

/** A repository with one commit, pushed to a bare one beside it. */
function publish(host: Host) {
  init(host);
  commit(host, "harbour", "src/tides.rs", tides(11), "Read the tide table");
  git(host, "", "init", "--bare", "-b", "main", "origin.git");
  git(host, "harbour", "remote", "add", "origin", "../origin.git");
  git(host, "harbour", "push", "-u", "origin", "main");
}

const group = ({ page }: Tab, name: string) => page.getByRole("region", { name, exact: true });
const lines = ({ page }: Tab, kind: string) => page.locator(`.diff-line[data-kind="${kind}"]`);
const back = (tab: Tab) => tab.button("Back to the list").click();
const focus = ({ page }: Tab) => page.evaluate(() => dispatchEvent(new Event("focus")));

async function commitAs(tab: Tab, message: string, button: string) {
  await tab.page.getByLabel("Commit message").fill(message);
  await tab.button(button).click();
}

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    test.use(options);

    test("a change is read, quoted, staged, committed and pushed", async ({ tab, host }) => {
      publish(host);
      host.write("harbour/src/tides.rs", tides(12));
      host.write("harbour/-n côte.txt", "keep\n");
      host.write("harbour/scratch.txt", "junk\n");
      const conversation = await host.chat();
      await tab.open(conversation);
      await tab.composer.fill("Look:");
      await tab.go(`#/c/${conversation}/changes`);
      await tab.button("src/tides.rs, Modified").click();
      await expect(tab.page.locator(".diff mark")).toHaveText(["1", "2"]);
      await lines(tab, "removed").click();
      await lines(tab, "added").click();
      await inspect(tab, `${size}-diff`);
      await tab.button("Quote 2 lines").click();
      await expect(tab.composer).toBeFocused();
      await expect(tab.composer).toHaveValue(
        "Look:\n\nsrc/tides.rs:3\n```diff\n-    let noon = Time::at(11, 0);\n+    let noon = Time::at(12, 0);\n```\n",
      );

      await tab.go(`#/c/${conversation}/changes`);
      await back(tab);
      await tab.button("Stage src/tides.rs").click();
      await expect(group(tab, "Staged")).toContainText("tides.rs");
      await inspect(tab, `${size}-changes`);
      await tab.button("Discard changes to scratch.txt").click();
      await expect(tab.dialog).toContainText("1 new file will be deleted");
      await tab.button("Discard", tab.dialog).click();
      await expect(tab.button("scratch.txt, New")).toBeHidden();
      expect(host.read("harbour/scratch.txt")).toBeUndefined();
      await tab.button("Stage all").click();
      await tab.button("Unstage -n côte.txt").click();
      await commitAs(tab, "--amend $(noon)", "Commit 1 file");
      await tab.button("Push 1").click();
      await expect(tab.button("Push")).toBeEnabled();
      expect(git(host, "origin.git", "log", "--format=%s")).toBe("--amend $(noon)\nRead the tide table");
      expect(git(host, "harbour", "ls-files")).toBe("src/tides.rs");

      await tab.button("History").click();
      await tab.page.getByRole("button", { name: /^Read the tide table/ }).click();
      await expect(tab.button("src/tides.rs, Added")).toBeVisible();
      await inspect(tab, `${size}-history`);
      await tab.button("src/tides.rs, Added").click();
      await expect(lines(tab, "added")).toHaveCount(5);
    });
  });
}

test("a folder becomes a repository, with a first commit and branches", async ({ tab, host, newDevice }) => {
  await tab.openTool("Changes");
  await expect(tab.heading("Not a git repository")).toBeVisible();
  init(host);
  await focus(tab);
  await expect(tab.heading("An empty repository")).toBeVisible();
  // Nothing prompts this one but the poll.
  host.write("harbour/first.txt", "first\n");

  const reader = await newDevice({ scope: "read" });
  await reader.openTool("Changes");
  await reader.button("first.txt, New").click();
  await expect(lines(reader, "added")).toContainText("first");
  await expect(reader.page.getByRole("button", { name: /Stage|Discard|Commit|Push/ })).toHaveCount(0);

  await commitAs(tab, "Begin", "Stage all and commit");
  await expect(tab.heading("Nothing to commit")).toBeVisible();
  await tab.button("Branch: main").click();
  await tab.page.getByLabel("Find or create a branch").fill("new buoys");
  await tab.button("Create new-buoys").click();
  await tab.button("Branch: new-buoys").click();
  await expect(tab.button("main")).toBeVisible();
  await inspect(tab, "desktop-branches");
  await tab.button("main").click();
  await expect(tab.button("Branch: main")).toBeVisible();
  expect(git(host, "harbour", "branch")).toBe("* main\n  new-buoys");
});

test("a pull that conflicts is aborted, and then resolved", async ({ newDevice, host }) => {
  publish(host);
  git(host, "", "clone", "origin.git", "theirs");
  commit(host, "theirs", "src/tides.rs", tides(9), "Theirs");
  git(host, "theirs", "push");
  commit(host, "harbour", "src/tides.rs", tides(12), "Mine");
  const tab = await newDevice(PHONE);
  const pull = tab.page.getByRole("button", { name: /^Pull/ });
  await tab.openTool("Changes");
  await pull.click();
  await expect(group(tab, "Conflicts")).toContainText("tides.rs");
  await inspect(tab, "phone-merge-conflict");
  await tab.button("Abort").click();
  await tab.button("Abort", tab.dialog).click();
  await expect(tab.heading("Nothing to commit")).toBeVisible();
  expect(host.read("harbour/src/tides.rs")).toBe(tides(12));

  await pull.click();
  await tab.button("src/tides.rs, Conflicted").click();
  await expect(lines(tab, "added").first()).toContainText("<<<<<<<");
  host.write("harbour/src/tides.rs", tides(10));
  await tab.button("Mark as resolved").click();
  await commitAs(tab, "Meet halfway", "Commit 1 file");
  await expect(tab.heading("Nothing to commit")).toBeVisible();
  expect(git(host, "harbour", "log", "--merges", "--format=%s")).toBe("Meet halfway");
});

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    // The set-up waits to be let go, notes where it ran, leaves a file behind and fails.
    const script = `read go < "$HOME/go"; pwd > "$HOME/where"; echo 1 > made.txt; echo no charts found; exit 1`;
    test.use({ ...options, setUp: { change: (host) => (host.settings.worktree_setup = ["sh", "-c", script]) } });

    test("a conversation's worktree is set up, reviewed, merged and removed", async ({ tab, host }) => {
      publish(host);
      execFileSync("mkfifo", [join(host.root, "home/go")]);
      await tab.go("#/new");
      await tab.page.getByLabel("Begin in a new worktree").check();
      await tab.page.getByLabel("New branch").fill("noon");
      await tab.button("Start").click();
      await expect(tab.page.getByText("running its set-up")).toBeVisible();
      await fs.promises.writeFile(join(host.root, "home/go"), "\n");
      await expect(tab.page.getByLabel("Output of the set-up command")).toContainText("no charts found");
      await inspect(tab, `${size}-worktree-setup`);
      await tab.button("Start in it anyway").click();
      await tab.send("say Noon it is");
      await expect(tab.records("agent")).toContainText("Noon it is");

      const worktree = host.read("home/where")?.trim() ?? "";
      fs.writeFileSync(join(worktree, "src/tides.rs"), tides(12));
      await tab.button("Tools").click();
      await tab.page.getByRole("tab", { name: "Changes" }).click();
      await tab.button("Stage src/tides.rs").click();
      await commitAs(tab, "Move noon", "Commit 1 file");
      await expect(group(tab, "Staged")).toBeHidden();
      await tab.button("Worktree").click();
      await expect(group(tab, "Changed since main").getByRole("button")).toHaveCount(2);
      await inspect(tab, `${size}-worktree`);
      await tab.button("Merge into main").click();
      await expect(tab.dialog).toContainText("not committed");
      await tab.button("Merge").click();
      await expect(tab.dialog).toBeHidden();
      expect(host.read("harbour/src/tides.rs")).toBe(tides(12));

      await tab.button("Remove worktree").click();
      await tab.button("Remove").click();
      await expect(tab.dialog).toContainText("destroys that work");
      expect(fs.existsSync(join(worktree, "made.txt"))).toBe(true);
      await tab.button("Destroy it anyway").click();
      await expect(tab.page.getByText("workspace has been removed")).toBeVisible();
      await expect.poll(() => fs.existsSync(worktree)).toBe(false);
      await tab.page.reload();
      await expect(tab.records("agent")).toContainText("Noon it is");
      await expect(tab.page.getByText("workspace has been removed")).toBeVisible();
    });
  });
}
