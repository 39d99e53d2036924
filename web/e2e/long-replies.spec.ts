// Replies that are longer than one piece of Markdown, or than one page of the transcript.

import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import type { Tab } from "./rig/tab";

const numbered = (count: number, line: (number: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");
const code = (lines: number) => numbered(lines, (n) => `const value${n} = compute(${n}, "some argument of a kind");`);
const clipboard = (tab: Tab) => tab.page.evaluate(() => navigator.clipboard.readText());

test.use({ ...PHONE, permissions: ["clipboard-read", "clipboard-write"] });

test("a long code block, table or reply is shown as one and copied whole", async ({ tab, host, network }) => {
  const table = `| Row | Text |\n|---|---|\n${numbered(600, (n) => `| ${n} | a cell that has several words in it |`)}`;
  const replies = [`\`\`\`js\n${code(500)}\n\`\`\``, table, `Here:\n\n\`\`\`js\n${code(3000)}\n\`\`\`\n\nThe end.`];
  const ids = [];
  for (const text of replies) {
    host.write("harbour/reply.md", text);
    ids.push(await host.chat(`recite reply.md ${text.length} 0`));
  }
  const reply = tab.records("agent");
  // These very tall rows move as the list measures them, so a click at a point could miss.
  const press = (name: string) => tab.button(name, reply).dispatchEvent("click");

  await tab.open(ids[0] ?? "");
  await press("Copy");
  await expect.poll(() => clipboard(tab)).toBe(code(500));
  await inspect(tab, "phone-long-code");

  await tab.open(ids[1] ?? "");
  await expect(reply.locator("table")).toHaveCount(1);
  await expect(reply.locator("tbody tr")).toHaveCount(600);

  // A reply that was not watched live is fetched only up to the size of one page.
  await tab.open(ids[2] ?? "");
  await expect(reply.locator(".rest")).toBeVisible();
  await press("Copy");
  await expect.poll(() => clipboard(tab)).toBe(code(3000));
  await tab.page.reload();
  await press("Message actions");
  await tab.button("Copy", tab.dialog).click();
  await expect.poll(() => clipboard(tab)).toBe(replies[2]);

  // A truncated reply is never copied as if it were complete.
  await expect.poll(() => tab.cachedRange()).toBeDefined();
  await tab.page.reload();
  await press("Message actions");
  network.down();
  await expect(tab.button("Delete", tab.dialog)).toBeDisabled();
  await tab.button("Copy", tab.dialog).click();
  await expect(tab.dialog.getByRole("alert")).toContainText("Only part of this text");
  expect(await clipboard(tab)).toBe(replies[2]);
});
