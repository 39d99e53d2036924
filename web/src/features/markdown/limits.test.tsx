// Tests which blocks, formulas and diagrams are drawn, at the limits in docs/limits.md and one past them.

import { renderToStaticMarkup } from "react-dom/server";
import { expect, test, vi } from "vitest";
import { useRendered } from "../background/useRendered";
import { prepare as convert } from "./convertFormula";
import { prepare as draw } from "./drawDiagram";
import { Markdown } from "./Markdown";

vi.mock("../background/useRendered");
vi.setConfig({ testTimeout: 60_000 });

const fenced = (language: string, text: string) => `\`\`\`${language}\n${text}\n\`\`\``;

function isSentToWorker(markdown: string): boolean {
  vi.mocked(useRendered).mockReset();
  renderToStaticMarkup(<Markdown text={markdown} />);
  return vi.mocked(useRendered).mock.calls.some(([, , text]) => text !== undefined);
}

test.each([
  ["js", 512 << 10],
  ["math", 8_000],
  ["mermaid", 20_000],
])("a block of %s is drawn up to %i characters", (language, limit) => {
  expect([0, 1].map((over) => isSentToWorker(fenced(language, "x".repeat(limit + over))))).toEqual([true, false]);
});

test("a diagram waits for its closing fence", () => {
  expect(isSentToWorker("```mermaid\nflowchart LR\n  A --> B\n")).toBe(false);
});

test.for([0, 1])("a diagram that is 20,000 pixels wide, with %i too many", (over) => {
  const result = `<svg viewBox="0 0 ${20_000 + over} 10"/>`;
  vi.mocked(useRendered).mockImplementation((_, __, text) => (text ? { text, result } : undefined));
  expect(renderToStaticMarkup(<Markdown text={fenced("mermaid", "pie")} />).includes("<img")).toBe(!over);
});

test("a short formula that expands to a huge one is refused", () => {
  const copies = (count: number) => `\\def\\a{${"x+".repeat(100)}}${"\\a".repeat(count)}`;
  const [few, many] = [2, 200].map((count) => convert({ options: { display: true }, text: copies(count) })());
  expect(few).toContain("<mi>x</mi>");
  expect(many).toBeNull();
});

test.each([
  ["sequenceDiagram\n  Gauge->>Table: reading", true],
  ["stateDiagram-v2\n  [*] --> Rising", true],
  ["classDiagram\n  Gauge <|-- Buoy", true],
  ['pie\n  "High": 2', true],
  ["flowchart LR\n  A --> -->[", false],
  ["Not a diagram", false],
])("%j is drawn: %s", async (text, isDrawn) => {
  const svg = (await draw({ options: { dark: true }, text }))();
  expect(svg?.startsWith("<svg") ?? false).toBe(isDrawn);
});
