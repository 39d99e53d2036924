// From a push to a pull request and its feedback, against real git and the stand-in for `gh`.

import * as fs from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { commit, git, publish, tides } from "./rig/git";
import { AGENTS, type Host } from "./rig/host";
import { inspect } from "./rig/inspect";

const DESKTOP = { width: 1280, height: 800 };

function script(host: Host, path: string, line: string) {
  host.write(path, `#!/bin/sh\n${line}\n`);
  fs.chmodSync(join(host.root, path), 0o755);
}

test.use({
  ...PHONE,
  setUp: {
    change(host) {
      script(host, "bin/gh", `exec "${process.execPath}" "${AGENTS}/gh.mjs" "${host.root}/agent" "$@"`);
      host.path = `${host.root}/bin:${host.path}`;
    },
  },
});

test("a branch becomes a pull request, whose failed check and comments go to the agent", async ({ tab, host }) => {
  const { page } = tab;
  publish(host);
  git(host, "harbour", "switch", "-c", "noon");
  commit(host, "harbour", "src/tides.rs", tides(12), "Move high water to noon");
  script(host, "origin.git/hooks/post-receive", "echo 'Visit https://github.example/harbour/tides/pull/new/noon'");
  host.write("agent/github.json", JSON.stringify({ signedOut: true }));
  await tab.go(`#/c/${await host.chat("say Moved it.")}/changes`);

  await tab.button("Push").click();
  const link = page.getByRole("list", { name: "Links from the last push" }).getByRole("link");
  await expect(link).toHaveAttribute("href", "https://github.example/harbour/tides/pull/new/noon");
  await inspect(tab, "pull-pushed");
  await tab.button("Create pull request").click();
  await expect(tab.dialog).toContainText("gh auth login");
  host.write("agent/github.json", "{}");
  // The button is gone if the check that the push began has seen the sign-in.
  await tab.button("Check again").evaluateAll((all: HTMLElement[]) => all.forEach((it) => it.click()));
  await expect(tab.dialog.getByLabel("Title")).toHaveValue("Move high water to noon");
  await tab.dialog.getByLabel("Description").fill("The table was an hour early.");
  await page.reload();
  await tab.button("Create pull request").click();
  await expect(tab.dialog.getByLabel("Description")).toHaveValue("The table was an hour early.");
  await inspect(tab, "pull-create");
  await tab.button("Push and create").dblclick();
  await expect(page.locator(".publishing")).toContainText("#1 Open");

  const { pulls } = JSON.parse(host.read("agent/github.json") ?? "") as { pulls: { noon: object } };
  expect(pulls).toMatchObject({ noon: { body: "The table was an hour early.", baseRefName: "main" } });
  const detailsUrl = "https://github.example/harbour/tides/actions/runs/7/job/9";
  const said = (id: string, body: string) => ({
    id,
    author: { login: "ada" },
    body,
    createdAt: "2030-01-31T08:00:00Z",
  });
  const noon = {
    ...pulls.noon,
    reviewDecision: "CHANGES_REQUESTED",
    statusCheckRollup: [
      { name: "test", workflowName: "CI", conclusion: "FAILURE", detailsUrl },
      { context: "lint", state: "SUCCESS", targetUrl: "javascript:alert(1)" },
    ],
    reviews: [said("1", "Nearly there. <!-- hidden --> <img src=x onerror=alert(1)>")],
    threads: [{ isResolved: false, path: "src/tides.rs", line: 3, comments: [said("2", "Name this constant.")] }],
  };
  host.write("agent/github.json", JSON.stringify({ pulls: { noon }, logs: { 9: ["expected 11, found 12"] } }));
  await tab.button("Back").click();
  const chip = page.locator(".pull-strip").getByRole("button").first();
  await chip.click();
  const checks = tab.dialog.getByRole("region", { name: "Checks" });
  await expect(checks.getByRole("listitem")).toContainText(["CI / test", "lint"]);
  await expect(checks.getByRole("link")).toHaveCount(1);
  await expect(tab.dialog).toContainText("<!-- hidden --> <img src=x");
  await inspect(tab, "pull-details");

  await tab.button("Send to agent", checks).dblclick();
  await expect(tab.button("Sent", checks)).toBeDisabled();
  await tab.button("Send all to agent").click();
  await expect(tab.button("Sent", tab.dialog)).toHaveCount(4);
  await expect
    .poll(() => host.prompts().slice(1))
    .toEqual([expect.stringContaining("expected 11, found 12"), expect.stringContaining("on src/tides.rs:3")]);
  await tab.button("Close").click();
  await expect(chip).toHaveText("#1 Open1 failedChanges requested");
  await page.setViewportSize(DESKTOP);
  await inspect(tab, "pull-desktop");

  // The host repeats the query, and sends nothing while its result is the same.
  const asked = (await tab.requests("pr.status")) as unknown as { follow?: { every?: number } }[];
  expect(asked.some(({ follow }) => follow?.every === 30)).toBe(true);
});
