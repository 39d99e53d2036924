// How smooth reading is on a phone whose processor is four times slower. docs/performance.md has the method.

import { PHONE, test } from "../rig";
import type { Tab } from "../rig/tab";
import { report } from "./report";

const SLOWDOWN = 4;
const REPLY_LENGTH = 200_000;
const OPENINGS = 9;
const END = "That is all.";

const code = (n: number) => `/** Returns the tide of day ${n}. */
export function tide${n}(port: Port, hour = ${n % 24}): Tide {
  const level = port.readings.filter((it) => it.hour === hour).at(-1) ?? 0;
  return { name: "day ${n}", level, rising: level > port.mean };
}
`;

const section = (n: number) => `## Step ${n}

The **tide** of day ${n} comes from \`src/tides.ts:${n}\`, and its height is \\(h_{${n}} = a \\cos(\\omega t)\\).

- Read the gauge
- Compare it with [the table](docs/table.md)

\`\`\`ts
${code(n)}${code(n + 1)}\`\`\`

`;

function repeated(part: (n: number) => string): string {
  let text = "";
  for (let n = 1; text.length < REPLY_LENGTH; n++) text += part(n);
  return text;
}

const REPLIES = {
  "prose and code blocks": repeated(section),
  "one code block": `\`\`\`ts\n${repeated(code)}\`\`\`\n\n`,
};

async function slowDown({ page }: Tab) {
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Emulation.setCPUThrottlingRate", { rate: SLOWDOWN });
}

/** Runs in the page. Returns the time between each two frames, until a frame shows `text` as its last paragraph. */
function framesUntil(text: string): Promise<number[]> {
  const gaps: number[] = [];
  let last = performance.now();
  return new Promise((resolve) => {
    let shown = false;
    const onFrame = () => {
      gaps.push(performance.now() - last);
      last = performance.now();
      if (shown) return resolve(gaps);
      shown = [...document.querySelectorAll(".markdown")].some((it) => it.lastElementChild?.textContent === text);
      requestAnimationFrame(onFrame);
    };
    requestAnimationFrame(onFrame);
  });
}

const percentile = (values: number[], fraction: number) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * fraction)] ?? NaN;

test.use({ ...PHONE, serviceWorkers: "block" });

for (const [name, reply] of Object.entries(REPLIES)) {
  test(`streaming ${name}`, async ({ host, tab }) => {
    host.write("harbour/reply.md", reply + END);
    const conversation = await host.chat("say Hello");
    await tab.open(conversation);
    await host.send(conversation, "wait go\nrecite reply.md 400 20");
    await tab.records("user").nth(1).waitFor();
    await slowDown(tab);
    const frames = tab.page.evaluate(framesUntil, END);
    host.write("harbour/go");
    const gaps = await frames;
    report(`200 kB of ${name}: the longest frame`, percentile(gaps, 1), "ms", 100);
    report(`  the 99th percentile of ${gaps.length} frames`, percentile(gaps, 0.99), "ms");
  });
}

test("opening", async ({ host, tab }) => {
  const conversation = await host.chat("many 9999");
  await slowDown(tab);
  const times = [];
  for (let round = 0; round <= OPENINGS; round++) {
    await tab.go("#/");
    await tab.page.reload();
    await tab.is("online");
    await tab.page.evaluate(() => new Promise((idle) => requestIdleCallback(idle)));
    const [gaps] = await Promise.all([
      tab.page.evaluate(framesUntil, "Record 9999"),
      tab.page.evaluate((id) => location.assign(`#/c/${id}`), conversation),
    ]);
    times.push(gaps.reduce((sum, gap) => sum + gap));
  }
  report("opening 10,000 records, the first time", times[0] ?? NaN, "ms");
  report(`  again after a reload (median of ${OPENINGS})`, percentile(times.slice(1), 0.5), "ms");
});
