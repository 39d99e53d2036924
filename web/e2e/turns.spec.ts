// A turn reads as a summary first: folds, the plan, the unread marker, previews, and "Since you left".

import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import { longTurn } from "./rig/longTurn";
import type { Tab } from "./rig/tab";

const runs = ({ page }: Tab) => page.locator(".run").getByRole("button");
const marker = (tab: Tab) => tab.transcript.getByText("Unread", { exact: true });

test("a long turn fits on a phone, with its plan, its failure and its running call in view", async ({ tab, host }) => {
  const { page } = tab;
  await page.setViewportSize(PHONE.viewport);
  const id = await host.chat();
  await tab.open(id);
  await tab.send(longTurn(host));
  const plan = page.getByRole("region", { name: "Current plan" });
  await expect(tab.records("tool")).toHaveText(["cargo test tides", "Waiting for go"]);
  await expect(plan).toHaveText("1 of 3Fix the bug");
  await expect(page.locator(".row-preview")).toHaveText("Waiting for go");
  await plan.getByRole("button").click();
  await expect(plan.getByRole("listitem")).toHaveCount(3);

  host.write("harbour/go");
  await expect(page.locator(".turn-end")).toContainText(/\d+ sec · \$0\.42/);
  await expect(runs(tab)).toHaveText(
    "Read 24 files, edited 3, made 9 searches, ran 6 commands, ran 1 subagent, 1 failed",
  );
  await expect(plan).toBeHidden();
  await expect(tab.records("tool")).toHaveText(["cargo test tides"]);
  for (const kind of ["user", "agent"]) await expect(tab.records(kind)).toBeInViewport({ ratio: 1 });
  await expect(page.locator(".row-preview")).toHaveText(/^The tide test passes now\./);
  await inspect(tab, "turn-phone");

  await runs(tab).click();
  await expect(tab.record(3)).toHaveText("Read src/chart1.rs");
  await expect(runs(tab)).toBeInViewport();
  await runs(tab).click();
  await expect(tab.records("tool")).toHaveCount(1);

  await tab.go(`#/c/${id}/31?q=lighthouse`);
  await expect(tab.records("tool")).toContainText(["Subagent: Find the callersMade 9 searches", "lighthouse", "cargo"]);
  await expect(tab.record(31)).toHaveAttribute("data-depth", "2");
  await expect
    .poll(() => page.evaluate(() => [...(CSS.highlights.get("search") ?? [])].map(String)))
    .toEqual(["lighthouse"]);
  await expect(tab.record(31).getByText("lighthouse")).toBeInViewport();
});

test("a conversation opens at what no device has read, and its prompts are a key apart", async ({
  tab,
  host,
  newDevice,
}) => {
  const id = await host.chat("many 30");
  await expect(tab.listed("Recent")).toContainText("Unread");
  await tab.open(id);
  await expect(tab.listed("Recent")).not.toContainText("Unread");
  await tab.go("#/inbox");
  for (const prompt of ["many 250", "many 250"]) await host.send(id, prompt);
  await host.cli("chat", "wait", id);

  const phone = await newDevice(PHONE);
  await phone.go(`#/c/${id}`);
  await expect(marker(phone)).toBeInViewport();
  await expect(phone.record(33)).toBeInViewport();
  await phone.transcript.press("Home");
  await expect(phone.record(1)).toBeInViewport();
  await phone.button("Next prompt").tap();
  await expect(phone.record(32)).toBeInViewport();
  await phone.composer.press("Alt+ArrowDown");
  await expect(phone.record(283)).toBeInViewport();
  await expect(tab.listed("Recent")).toContainText("Unread");
  await phone.button("Jump to latest").tap();
  await expect(tab.listed("Recent")).not.toContainText("Unread");

  await phone.setHidden(true);
  await host.send(id, "many 40");
  await expect(phone.record(574)).toBeInViewport();
  await phone.setHidden(false);
  await expect(marker(phone)).toBeInViewport();
  await expect(phone.record(535)).toBeInViewport();
});

test("on return, one card links to what finished, failed, waits and changed", async ({ tab, host }) => {
  const { page } = tab;
  const card = page.getByRole("region", { name: "Since you left" });
  const news = (title: string) => card.getByRole("article", { name: title });
  await host.chat("say Seen before");
  await expect(tab.listed("Recent")).toContainText("Unread");
  await page.goto("about:blank");
  host.write("harbour/go");
  const [long, failed] = await Promise.all([
    host.chat(longTurn(host)),
    host.chat("say First", "fail Secret reason"),
    host.chat("run true"),
  ]);

  await tab.go();
  await expect(card.getByRole("article")).toHaveCount(3);
  await expect(news("run true").getByRole("link")).toHaveText(["run true", "Permission true"]);
  await expect(news("say First").getByRole("link")).toContainText(["say First", "Finished", "Failed fail", "reason"]);
  await expect(news("long-turn").getByRole("listitem")).toHaveText(["made.txt", "tide1.rs", "tide2.rs", "tide3.rs"]);
  await inspect(tab, "since-desktop");
  await host.cli("chat", "delete", failed);
  await expect(tab.list).not.toContainText("Secret");

  await page.reload();
  await expect(news("long-turn").getByRole("link", { name: "Finished" })).toHaveAttribute("href", `#/c/${long}/1`);
  await news("long-turn").getByRole("link", { name: "made.txt" }).click();
  await expect(page.locator(".tool-panel").getByRole("heading", { name: "made.txt" })).toBeVisible();
  await expect(card.getByRole("article")).toHaveCount(1);
  await tab.button("Dismiss", card).click();
  await expect(card).toBeHidden();
  expect(await page.evaluate(() => Object.values(localStorage).join())).not.toContain("left");
});
