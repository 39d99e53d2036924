// A worktree from start to finish, against real git.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { commitAs, group, publish, tides } from "./rig/git";
import { inspect } from "./rig/inspect";

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    // The set-up script waits for the test, records where it ran, leaves a file behind and fails.
    const script = `read go < "$HOME/go"; pwd > "$HOME/where"; echo 1 > made.txt; echo no charts found; exit 1`;
    test.use({ ...options, setUp: { change: (host) => (host.settings.worktree_setup = ["sh", "-c", script]) } });

    test("a conversation's worktree is set up, reviewed, merged and removed", async ({ tab, host }) => {
      publish(host);
      execFileSync("mkfifo", [join(host.root, "home/go")]);
      await tab.go("#/new");
      await tab.firstPrompt.fill("say Noon it is");
      await tab.page.getByLabel("Begin in a new worktree").check();
      await tab.page.getByLabel("New branch").fill("noon");
      await tab.button("Start").click();
      await expect(tab.page.getByRole("main").getByText("running its set-up")).toBeVisible();
      await fs.promises.writeFile(join(host.root, "home/go"), "\n");
      await expect(tab.page.getByLabel("Output of the set-up")).toContainText("no charts found");
      await inspect(tab, `${size}-worktree-setup`);
      await tab.button("Start in it anyway").click();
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
      await tab.button("src/tides.rs, Modified").click();
      await tab.button("Viewed").click();
      await expect(tab.heading("made.txt")).toBeVisible();
      await tab.button("Back to the list").click();
      await expect(tab.button("src/tides.rs, Modified, Viewed")).toBeVisible();
      await inspect(tab, `${size}-worktree`);
      await tab.button("Merge into main").click();
      await expect(tab.dialog).toContainText("not committed");
      await tab.button("Merge").click();
      await expect(tab.dialog).toBeHidden();
      expect(host.read("harbour/src/tides.rs")).toBe(tides(12));
      await tab.button("Merge into main").click();
      await tab.button("Merge").click();
      await expect(tab.page.getByText("Nothing was merged")).toBeVisible();

      await tab.page.getByRole("tab", { name: "Files" }).click();
      await tab.button("made.txt").click();
      await tab.page.locator(".cm-content").pressSequentially("unsaved");
      await tab.page.getByRole("tab", { name: "Changes" }).click();
      await tab.button("Remove worktree").click();
      await expect(tab.dialog).toContainText("made.txt");
      host.write("harbour/.git/info/exclude", ".env\n");
      fs.writeFileSync(join(worktree, ".env"), "KEY=1\n");
      await tab.button("Destroy it anyway").click();
      await expect(tab.dialog).toContainText("was not removed");
      await expect(tab.dialog.getByRole("group", { name: /^Ignored files/ })).toHaveText(".env");
      await expect(tab.dialog.getByRole("group", { name: /^Unsaved text/ })).toHaveText("made.txt");
      await inspect(tab, `${size}-worktree-remove`);
      expect(fs.existsSync(join(worktree, ".env"))).toBe(true);
      await tab.button("Destroy it anyway").click();
      await expect(tab.page.getByText("workspace has been removed")).toBeVisible();
      await expect.poll(() => fs.existsSync(worktree)).toBe(false);
      await tab.page.reload();
      await expect(tab.records("agent")).toContainText("Noon it is");
      await expect(tab.page.getByText("workspace has been removed")).toBeVisible();
    });
  });
}
