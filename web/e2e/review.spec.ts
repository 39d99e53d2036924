// Reviewing what turns changed, commenting on it, and undoing a turn.

import { expect, PHONE, test } from "./rig";
import { commit, git, init } from "./rig/git";
import type { Host } from "./rig/host";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const PORTS = ["Leith", "Oban", "Wick", "Ayr", "Troon", "Largs", "Uig", "Kyle", "Lerwick", "Mallaig", "Ullapool"];
const table = (changes: Record<string, number> = {}) =>
  PORTS.map((port) => `export const ${port} = highWater(${changes[port] ?? 0});\n`).join("");

const line = ({ page }: Tab, text: string) => page.locator(".diff-line").filter({ hasText: text });
const link = ({ page }: Tab, name: string | RegExp) => page.getByRole("link", { name });
const comment = ({ page }: Tab) => page.getByRole("textbox", { name: /^Comment on line/ });
const chooser = ({ page }: Tab) => page.getByRole("combobox", { name: "Turns to compare" });

/** Runs a turn during which `work` changes the files. */
async function turn(host: Host, conversation: string, name: string, work: () => unknown, ...steps: string[]) {
  await host.send(conversation, [`say ${name}`, `wait ../${name}`, ...steps].join("\n"));
  await expect.poll(() => host.prompts().join()).toContain(`say ${name}`);
  await work();
  host.write(name);
  await host.cli("chat", "wait", conversation);
}

async function twoTurns(host: Host) {
  const conversation = await host.chat();
  await turn(host, conversation, "first", () => {
    host.write("harbour/src/tides.ts", table({ Leith: 1 }));
    host.write("harbour/notes.md", "Spring tides\nNeap tides\n");
  });
  await turn(host, conversation, "second", () => host.write("harbour/src/tides.ts", table({ Leith: 1, Ullapool: 2 })));
  return conversation;
}

test.describe("on a phone", () => {
  test.use(PHONE);

  test("turns are reviewed, and three comments take four taps", async ({ tab, host }) => {
    const { page } = tab;
    host.write("harbour/src/tides.ts", table());
    const conversation = await twoTurns(host);
    await tab.open(conversation);
    await link(tab, "2 files, +3 −1").tap();
    await expect(chooser(tab)).toHaveValue("1");
    await chooser(tab).selectOption("Since your last review");
    await expect(tab.heading("2 files, +4 −2")).toBeVisible();
    await tab.button("notes.md, Added").tap();
    await tab.button("Viewed").tap();

    // The next file has opened. Each tap on a line gives the keyboard to a new comment.
    for (const [text, words] of [
      ["highWater(1)", "Why one?"],
      ["Oban", "And Oban?"],
      ["highWater(2)", "Use the table."],
    ] as const) {
      await line(tab, text).tap();
      await expect(comment(tab)).toHaveValue("");
      await page.keyboard.insertText(words);
    }
    await expect(link(tab, /^Written in turn 2: say second/)).toBeVisible();
    await inspect(tab, "phone-comments");
    await expect.poll(async () => JSON.stringify(await tab.stored("drafts"))).toContain("Use the table.");
    await page.reload();
    await expect(page.locator(".line-comment")).toHaveText(["Why one?", "And Oban?", "Use the table."]);
    await tab.button("Send 3 comments").tap();
    await expect(tab.records("user").last()).toContainText("Why one?");
    await expect.poll(() => host.prompts().length).toBe(3);
    expect(host.prompts()[2]).toBe(
      [
        "Please address these review comments.",
        "src/tides.ts:1\n```diff\n+export const Leith = highWater(1);\n```\nWhy one?",
        "src/tides.ts:2\n```diff\n export const Oban = highWater(0);\n```\nAnd Oban?",
        "src/tides.ts:11\n```diff\n+export const Ullapool = highWater(2);\n```\nUse the table.",
      ].join("\n\n"),
    );

    await tab.go(`#/c/${conversation}/changes`);
    await expect(tab.heading("Nothing new to review")).toBeVisible();
    await tab.button("Whole conversation").tap();
    await expect(tab.button("notes.md, Added, Viewed")).toBeVisible();
    // Another conversation writes a file while the next turn runs.
    const call = { sessionUpdate: "tool_call", toolCallId: "a", title: "Edit notes.md", kind: "edit" };
    const bothWrite = () => {
      host.write("harbour/notes.md", "Spring tides\n");
      return host.chat("touch other.txt");
    };
    await turn(host, conversation, "third", bothWrite, `notify ${JSON.stringify({ ...call, status: "completed" })}`);
    await expect(tab.button("notes.md, Added")).toBeVisible();
    await expect(page.getByText("may hold its work too")).toBeVisible();
    await expect(page.locator(".entry").filter({ hasText: "This agent" })).toContainText("notes.md");
    await inspect(tab, "phone-turns");

    await tab.button("src/tides.ts, Modified").tap();
    await line(tab, "Leith = highWater(0)").tap();
    await link(tab, /^Removed in turn 1/).tap();
    await expect(page.locator('.record[data-found="true"]')).toContainText("say first");
    await page.goBack();
    await expect(line(tab, "highWater(1)")).toBeVisible();
  });

  test("a turn is undone after a choice about its conflict, and redone", async ({ tab, host }) => {
    host.write("harbour/src/tides.ts", table());
    const conversation = await twoTurns(host);
    host.write("harbour/notes.md", "Mine\n");
    await tab.open(conversation);
    await tab.button("Undo turn 1").tap();
    await expect(tab.dialog).toContainText("Not reversed: ignored files");
    await expect(tab.button("Undo", tab.dialog)).toBeDisabled();
    await tab.dialog.getByRole("button", { name: /^tides\.ts Goes back, and keeps later edits/ }).tap();
    await expect(line(tab, "Leith = highWater(0)")).toHaveAttribute("data-kind", "added");
    await tab.dialog.getByLabel("Delete it, with the later edits").check();
    await inspect(tab, "phone-undo");

    // Only what was shown is applied, and a choice does not carry over to other text.
    host.write("harbour/notes.md", "Mine, and more\n");
    await tab.button("Undo", tab.dialog).tap();
    await expect(tab.dialog.getByRole("alert")).toContainText("nothing was done");
    await expect(tab.dialog.getByLabel("Delete it, with the later edits")).not.toBeChecked();
    await tab.dialog.getByLabel("Keep it as it is now").check();
    await tab.button("Undo", tab.dialog).tap();
    await expect(tab.records("notice")).toContainText(/turn 1/i);
    expect(host.read("harbour/src/tides.ts")).toBe(table({ Ullapool: 2 }));
    expect(host.read("harbour/notes.md")).toBe("Mine, and more\n");

    await tab.button("Redo turn 1").tap();
    await tab.button("Redo", tab.dialog).tap();
    await expect(tab.button("Undo turn 1")).toBeVisible();
    expect(host.read("harbour/src/tides.ts")).toBe(table({ Leith: 1, Ullapool: 2 }));

    // A sheet stays when the row that opened it leaves the list.
    const firstTurn = tab.record(1).or(tab.page.locator('.turn-end[data-turn="1"]'));
    const scrollAway = () =>
      expect
        .poll(async () => {
          await tab.page.evaluate(() => document.querySelector<HTMLElement>(".jumps > :last-child")?.click());
          return firstTurn.count();
        })
        .toBe(0);
    await tab.button("Undo turn 1").tap();
    await host.send(conversation, "many 60");
    await scrollAway();
    await tab.button("Cancel", tab.dialog).tap();
    await tab.transcript.press("Home");
    await tab.button("Message actions", tab.record(1)).tap();
    await scrollAway();
    await expect(tab.button("Copy", tab.dialog)).toBeVisible();
  });
});

test("single hunks are staged and reverted, and a range takes one comment", async ({ tab, host }) => {
  init(host);
  commit(host, "harbour", "src/tides.ts", table(), "Add the table");
  const conversation = await twoTurns(host);
  await tab.go(`#/c/${conversation}/changes`);
  await tab.button("src/tides.ts, Modified").click();
  await line(tab, "highWater(1)").click();
  await line(tab, "const Wick").click();
  await expect(link(tab, /^Written in turn 1/)).toBeVisible();
  await comment(tab).fill("These three");
  await comment(tab).press("Escape");
  await inspect(tab, "desktop-hunks");
  await tab.button("Stage the hunk at line 8").click();
  await expect(line(tab, "highWater(2)")).toBeHidden();
  expect(git(host, "harbour", "show", ":src/tides.ts")).toBe(table({ Ullapool: 2 }).trim());

  await link(tab, "2 files, +3 −1").click();
  await tab.button("src/tides.ts, Modified").click();
  await tab.button("Revert the hunk at line 1").click();
  await tab.button("Revert", tab.dialog).click();
  await expect(tab.dialog).toBeHidden();
  expect(host.read("harbour/src/tides.ts")).toBe(table({ Ullapool: 2 }));

  await tab.open(conversation);
  await tab.button("Show 1 unsent comment").click();
  await expect(tab.dialog).toContainText("These three");
  const stored = { ...(await tab.stored<object>("drafts"))[0], path: "other.ts" };
  const key = (await tab.stored<{ key: string }>("hosts"))[0]?.key ?? "";
  await tab.button("Delete the comment on src/tides.ts:1-3").click();
  await expect(tab.dialog).toContainText("No comments are left");

  // With 199 comments stored, one more fits.
  await tab.page.evaluate(
    async ({ stored, key }) => {
      const database = await window.settled(indexedDB.open("daymark"));
      const drafts = database.transaction("drafts", "readwrite").objectStore("drafts");
      for (let id = 0; id < 199; id++) drafts.put({ ...stored, id: `${id}` }, [key, "comment", `${id}`]);
      await new Promise((done) => (drafts.transaction.oncomplete = done));
      database.close();
    },
    { stored, key },
  );
  await tab.go(`#/c/${conversation}/changes`);
  await tab.page.reload();
  await line(tab, "Oban").click();
  await comment(tab).fill("The last");
  await line(tab, "const Wick").click();
  await expect(tab.page.getByText("One message takes 200 comments")).toBeVisible();
  await expect(tab.button("Send 200 comments")).toBeVisible();
});
