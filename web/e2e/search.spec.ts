// Searching transcripts, and opening a hit.

import { expect, test } from "./rig";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

/** The words that are marked in the transcript, and whether the first is on the screen and uncovered. */
const marks = ({ page }: Tab) =>
  page.evaluate(() => {
    const ranges = [...(CSS.highlights.get("search") ?? [])].filter((it) => it instanceof Range);
    const box = ranges[0]?.getBoundingClientRect();
    const onTop = box && document.elementFromPoint(box.left + 2, box.top + box.height / 2);
    return { words: ranges.map(String), visible: onTop?.contains(ranges[0]?.startContainer ?? null) };
  });

test("results are counted, paged and narrowed, and follow deletions", async ({ tab, host, network }) => {
  const id = await host.chat("many 45");
  host.write("other/file");
  await host.cli("workspace", "add", `${host.root}/other`);
  const status = tab.list.getByRole("status");
  await tab.page.getByRole("searchbox").fill("record");
  await expect(status).toHaveText("45 matches");
  await expect(tab.listed("In transcripts")).toHaveCount(30);
  await inspect(tab, "search-results");
  await tab.button("Show more").dblclick();
  await expect(tab.listed("In transcripts")).toHaveCount(45);
  await expect(tab.button("Show more")).toBeHidden();
  // Records may have been deleted while the link was down, so no earlier page is kept.
  network.cut();
  await expect(tab.listed("In transcripts")).toHaveCount(30);

  await tab.page.getByLabel("Workspace to search").selectOption({ label: "other" });
  await expect(status).toHaveText("No transcript has those words.");
  await tab.page.reload();
  await expect(status).toHaveText("No transcript has those words.");
  await tab.page.getByLabel("Workspace to search").selectOption({ label: "All workspaces" });
  await tab.page.getByRole("searchbox").fill("45 record");
  await expect(status).toHaveText("1 match");
  await tab.listed("In transcripts").click();
  await expect.poll(() => marks(tab)).toEqual({ words: ["Record", "45"], visible: true });
  await host.cli("chat", "delete", id);
  await expect(status).toHaveText("No transcript has those words.");
});

test("on a phone, a hit opens at its words, wherever they are in the record", async ({ tab, host }) => {
  await tab.page.setViewportSize({ width: 390, height: 844 });
  const sentence = "Set the **retry budget** to five and call `flushQueue()` on the Café.";
  const id = await host.chat("many 30", `say ${"Filler.\\n\\n".repeat(60)}${sentence}`, "many 300");
  const content = [{ type: "content", content: { type: "text", text: `${"some output\n".repeat(10_000)}lighthouse` } }];
  const call = { sessionUpdate: "tool_call", toolCallId: "1", title: "Read", status: "completed", content };
  await host.send(id, `notify ${JSON.stringify(call)}`);
  await host.cli("chat", "wait", id);

  await tab.page.getByRole("searchbox").fill("CAFE flushQueue() retry");
  await expect(tab.listed("In transcripts")).toHaveCount(2);
  await expect(tab.listed("In transcripts").first().locator("mark")).toHaveText(["retry", "flushQueue()", "Café"]);
  await inspect(tab, "search-results-phone");
  await tab.listed("In transcripts").first().click();
  const found = { words: ["flushQueue()", "retry", "Café"], visible: true };
  await expect.poll(() => marks(tab)).toEqual(found);
  await tab.page.reload();
  await expect.poll(() => marks(tab)).toEqual(found);

  await tab.page.goBack();
  await tab.page.getByRole("searchbox").fill("lighthouse");
  await expect(tab.listed("In transcripts").locator("mark")).toHaveText(["lighthouse", "lighthouse"]);
  await tab.listed("In transcripts").first().click();
  await expect.poll(() => marks(tab)).toEqual({ words: ["lighthouse"], visible: true });
  await inspect(tab, "search-tool-phone");
});
