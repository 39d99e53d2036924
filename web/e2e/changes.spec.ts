// The Changes panel, against real git.

import { expect, PHONE, test } from "./rig";
import { commit, commitAs, git, group, init, publish, tides } from "./rig/git";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const lines = ({ page }: Tab, kind: string) => page.locator(`.diff-line[data-kind="${kind}"]`);
const back = (tab: Tab) => tab.button("Back to the list").click();
const focus = ({ page }: Tab) => page.evaluate(() => dispatchEvent(new Event("focus")));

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
      await expect(tab.page.locator(".diff mark")).toHaveText(["11", "12"]);
      await expect(lines(tab, "added").locator(".syntax-keyword")).toHaveText("let");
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
  // Only polling can notice this change.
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

test("discarding and committing take only what was shown", async ({ newDevice, host }) => {
  publish(host);
  git(host, "harbour", "clone", "../origin.git", "vendor");
  host.write("harbour/src/tides.rs", tides(12));
  host.write("harbour/notes.txt", "<<<<<<< ours\n");
  const tab = await newDevice(PHONE);
  await tab.openTool("Changes");
  await tab.button("vendor, New").click();
  await expect(tab.page.getByText("can’t be staged or discarded here")).toBeVisible();
  await back(tab);
  await tab.button("src/tides.rs, Modified").click();
  await expect(lines(tab, "added")).toContainText("12");
  await back(tab);

  // The list learns of this edit, but the diff that was read did not have it.
  host.write("harbour/src/tides.rs", tides(13));
  host.write("harbour/listed.txt", "listed\n");
  await expect(tab.button("listed.txt, New")).toBeVisible();
  await tab.button("Discard all").click();
  await expect(tab.dialog.getByRole("group")).toHaveText("src/tides.rs listed.txt notes.txt");
  await inspect(tab, "phone-discard");
  await tab.button("Discard", tab.dialog).click();
  await expect(tab.page.getByRole("alert")).toContainText("Nothing was discarded");
  await inspect(tab, "phone-discard-refused");
  expect(host.read("harbour/src/tides.rs")).toBe(tides(13));

  // A hidden page does not poll, so the list stays as it is.
  await tab.setHidden(true);
  await tab.page.getByLabel("Commit message").fill("Listed");
  await tab.button("Stage all and commit").click({ trial: true });
  host.write("harbour/unlisted.txt", "secret\n");
  await tab.button("Stage all and commit").click();
  await expect(tab.dialog).toContainText('conflict markers in "notes.txt"');
  await tab.button("Commit anyway").click();
  await expect(tab.dialog).toBeHidden();
  expect(git(host, "harbour", "ls-tree", "-r", "--name-only", "HEAD")).toBe("listed.txt\nnotes.txt\nsrc/tides.rs");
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
  await tab.button("Mark as resolved").click();
  await expect(tab.dialog).toContainText('conflict markers in "src/tides.rs"');
  await inspect(tab, "phone-conflict-markers");
  await tab.button("Cancel", tab.dialog).click();
  host.write("harbour/src/tides.rs", tides(10));
  await tab.button("Mark as resolved").click();
  await commitAs(tab, "Meet halfway", "Commit 1 file");
  await expect(tab.heading("Nothing to commit")).toBeVisible();
  expect(git(host, "harbour", "log", "--merges", "--format=%s")).toBe("Meet halfway");
});
