// How replies look: colours, formulas, diagrams, images and tables, and where their links lead.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import { Panel } from "./rig/panel";

const fenced = (language: string, text: string) => `\`\`\`${language}\n${text}\n\`\`\``;
const DIAGRAM = "flowchart LR\n  Gauge --> Table --> Berth";
const source = Array.from({ length: 300 }, (_, index) => `export const line${index + 1} = ${index};`).join("\n");

test.use({ ...PHONE, permissions: ["clipboard-read", "clipboard-write"] });

test("a reply shows as its author meant, and loads nothing from elsewhere", async ({ tab, host, site }) => {
  const { page } = tab;
  const remote = site.url("probe");
  const asked: string[] = [];
  page.context().on("request", (request) => asked.push(request.url()));
  host.write("harbour/out/chart.png", readFileSync(join(import.meta.dirname, "../public/apple-touch-icon.png")));
  host.write(
    "harbour/out/flag.svg",
    `<svg xmlns="http://www.w3.org/2000/svg" width="60" height="40">
      <rect width="60" height="40" fill="teal"/><image href="${remote}"/></svg>`,
  );
  host.write("harbour/out/huge.png", new Uint8Array((2 << 20) + 1));
  const copies = '<g id="a"><rect/></g><g id="b"><use href="#a"/><use href="#a"/></g><use href="#b"/>';
  host.write("harbour/out/copies.svg", `<svg xmlns="http://www.w3.org/2000/svg">${copies}</svg>`);
  const cell = "several words that need room";
  const parts = [
    String.raw`The height is \(h = a \cos \omega t\), for $5 or $6.`,
    String.raw`$$\int_0^\infty e^{-x^2}\,dx = \frac{\sqrt{\pi}}{2}$$`,
    fenced("ts", '// The next high water.\nconst tide: Tide = nextHigh("north", 12);'),
    fenced("mermaid", DIAGRAM),
    "- [x] Read the gauge\n- [ ] Publish the table",
    `| Port | A | B | C |\n|---|---|---|---|\n| North | ${cell} | ${cell} | ${cell} |`,
    `![Huge](out/huge.png) ![Costly](out/copies.svg) ![Gone](out/gone.png) ![Remote](${remote})`,
    `![The chart](out/chart.png) ![The flag](${host.workspace}/out/flag.svg)`,
    fenced("mermaid", `flowchart LR\n  A["<img src='${remote}' onerror='alert(1)'>Hostile"]\n  click A "${remote}"`),
    fenced("mermaid", "flowchart LR\n  A --> -->["),
    String.raw`Bad \(\frac{1\), endless \(\def\a{\a\a}\a\), linked \(\href{${remote}}{x}\), last \(z\ref{a}\).`,
  ];
  host.write("harbour/reply.md", parts.join("\n\n"));
  await tab.open(await host.chat("recite reply.md 100000 0"));
  const reply = tab.records("agent");

  // Formulas are converted in order, so those before the last have all had their turn.
  await expect(reply.locator("p").last().locator("math")).toHaveText(/^z/);
  await expect(reply.locator("math")).toHaveCount(3);
  await expect(reply.locator("math [href]")).toHaveCount(0);
  await expect(reply).toContainText(String.raw`Bad \(\frac{1\), endless \(\def`);
  await expect(reply.locator(".syntax-string")).toHaveText('"north"');
  await expect(reply.getByRole("checkbox", { checked: true })).toHaveCount(1);
  const diagrams = reply.getByRole("img", { name: "Diagram" });
  await expect(diagrams).toHaveCount(2);
  await expect(reply.locator("pre").last()).toContainText("A --> -->[");

  const chart = reply.getByRole("img", { name: "The chart" });
  await reply.getByRole("link", { name: "Image: Huge" }).evaluate((it) => it.scrollIntoView());
  await expect(chart).toHaveJSProperty("naturalWidth", 180);
  await expect(reply.getByRole("img", { name: "The flag" })).toHaveJSProperty("width", 1600);
  await expect(reply.getByRole("link", { name: /^Image: / })).toHaveCount(4);
  await expect(reply.getByRole("link", { name: "Image: Remote" })).toHaveAttribute("href", remote);
  const table = reply.getByRole("group", { name: "Table" });
  expect(await table.evaluate((it) => it.scrollWidth - it.clientWidth)).toBeGreaterThan(100);
  await inspect(tab, "phone-reply-end");

  const block = reply.locator(".code").nth(1);
  await tab.button("Copy", block).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(DIAGRAM);
  await tab.button("Show the source", block).click();
  await expect(block.locator("pre")).toHaveText(DIAGRAM);
  await tab.button("Show the diagram", block).click();
  await expect(diagrams.first()).not.toHaveJSProperty("naturalWidth", 0);

  await reply.locator("p").first().scrollIntoViewIfNeeded();
  expect(asked.filter((url) => /^https?:/.test(url) && !url.startsWith(tab.base))).toEqual([]);
  expect(site.visits).toEqual([]);
});

test("paths open their file at its line, and a local address opens in the host's browser", async ({
  tab,
  host,
  site,
}) => {
  const { page } = tab;
  host.write("harbour/src/app.ts", source);
  host.write("harbour/docs/guide.md", "# Guide\n\nSee [the code](../src/app.ts#L7).");
  const edit = { type: "diff", path: join(host.workspace, "src/app.ts") };
  const content = [
    { ...edit, oldText: 'const port = open("north", 11);\n', newText: 'const berth = open("north", 12);\n' },
  ];
  const call = { sessionUpdate: "tool_call", toolCallId: "a", title: "Edit app.ts", kind: "edit", content };
  const text = `See src/app.ts:242, \`app.ts:120\`, ${host.workspace}/docs/guide.md and [the site](${site.url("probe")}).`;
  await tab.open(await host.chat(`notify ${JSON.stringify({ ...call, status: "completed" })}\nsay ${text}`));
  const follow = (name: string | RegExp) => page.getByRole("link", { name, exact: true }).click();
  const current = page.locator(".cm-activeLine");

  await tab
    .records("tool")
    .getByRole("button", { name: /^Edit app.ts/ })
    .click();
  const diff = page.getByRole("group", { name: "Input" });
  await expect(diff.locator("mark")).toHaveText(["port", "11", "berth", "12"]);
  await expect(diff.locator(".syntax-string")).toHaveCount(2);
  await expect(diff.getByRole("link")).toHaveText("src/app.ts");
  await expect(diff).not.toContainText(host.workspace);
  await inspect(tab, "phone-tool-diff");

  await follow("src/app.ts:242");
  await expect(current).toContainText("line242 ");
  await expect(current).toBeInViewport();
  await expect(current.locator(".syntax-keyword").first()).toHaveText("export");
  await inspect(tab, "phone-file-at-line");
  await page.goBack();
  // A name without its folder stands for the only file that has it.
  await follow("app.ts:120");
  await expect(current).toContainText("line120 ");
  await page.goBack();
  await follow(/guide.md$/);
  await follow("the code");
  await expect(current).toContainText("line7 ");
  await page.goBack();

  await follow("the site");
  await new Panel(tab).shows("probe");
  expect(page.context().pages()).toHaveLength(1);
});
