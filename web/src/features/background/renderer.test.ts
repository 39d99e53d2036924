// Tests that a worker which hangs or fails to load is replaced, and what is remembered of its results.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Job, Reply } from "./messages";
import { MAX_CACHED, Renderer, WORK_TIMEOUT } from "./renderer";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

class FakeWorker {
  readonly texts: string[] = [];
  readonly terminate = vi.fn();
  onmessage?: (event: { data: Reply<string> }) => void;
  postMessage = ({ text }: Job<null>) => this.texts.push(text);
  reply = (data: Reply<string>) => this.onmessage?.({ data });
}

function setUp() {
  const workers: FakeWorker[] = [];
  const results: (string | null | undefined)[] = [];
  const renderer = new Renderer<null, string>(() => {
    workers.push(new FakeWorker());
    return workers.at(-1) as unknown as Worker;
  });
  const render = (text: string) => renderer.render({ options: null, text }, (result) => results.push(result));
  return { workers, results, render, cached: (text: string) => renderer.cached({ options: null, text }) };
}

test("a text that takes 10 seconds is given up for good, and the next gets a new worker", () => {
  const { workers, results, render } = setUp();
  render("endless");
  render("withdrawn")();
  render("endless");
  render("next");
  workers[0]?.reply({ type: "loaded" });
  vi.advanceTimersByTime(WORK_TIMEOUT - 1);
  expect(results).toEqual([]);
  vi.advanceTimersByTime(1);
  workers[1]?.reply({ type: "done", result: "NEXT" });
  expect(workers[0]?.terminate).toHaveBeenCalled();
  expect(workers.map(({ texts }) => texts)).toEqual([["endless"], ["next"]]);
  expect(results).toEqual([null, null, "NEXT"]);
});

test("a text is not given up because the device slept", () => {
  const { workers, results, render, cached } = setUp();
  render("a");
  workers[0]?.reply({ type: "loaded" });
  vi.setSystemTime(Date.now() + 60_000);
  vi.advanceTimersByTime(WORK_TIMEOUT);
  expect([results, cached("a")]).toEqual([[undefined], undefined]);
});

test("a text whose files did not load is tried again in a new worker", () => {
  const { workers, results, render } = setUp();
  render("a");
  workers[0]?.reply({ type: "unavailable" });
  render("a");
  workers[1]?.reply({ type: "done", result: "A" });
  expect(results).toEqual([undefined, "A"]);
});

test.for([0, 1])("results are kept up to their limit, with %i too many", (over) => {
  const { workers, render, cached } = setUp();
  const quarter = MAX_CACHED / 4 - "nulla".length;
  const lengths = { a: quarter, b: quarter, c: quarter, d: quarter, huge: quarter, ...(over && { e: 1 }) };
  for (const [text, length] of Object.entries(lengths)) {
    render(text);
    workers[0]?.reply({ type: "done", result: "x".repeat(length) });
  }
  expect(["a", "b", "huge"].map((text) => cached(text) !== undefined)).toEqual([!over, true, false]);
});
