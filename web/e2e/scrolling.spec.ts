// The virtual list: following the end, holding a place, and jumping.

import { expect, PHONE, test } from "./rig";
import type { Tab } from "./rig/tab";

const topOf = async (tab: Tab, order: number) => Math.round((await tab.record(order).boundingBox())?.y ?? NaN);

test("the list jumps between turns, and keeps its place as records come and across a visit elsewhere", async ({
  tab,
  host,
}) => {
  const id = await host.chat("many 40", "many 40", "many 40");
  await tab.open(id);
  await expect(tab.record(123)).toBeInViewport();
  for (const [jump, order] of [
    ["Previous prompt", 83],
    ["Previous prompt", 42],
    ["Previous prompt", 1],
    ["Next prompt", 42],
  ] as const) {
    await tab.button(jump).click();
    await expect.poll(() => topOf(tab, order)).toBe(60);
  }
  await host.send(id, "many 30");
  await expect.poll(() => tab.cachedRange()).toMatchObject({ last: 154 });
  await expect(tab.state).toHaveText("Idle");
  expect(await topOf(tab, 42)).toBe(60);

  await tab.list.getByRole("link", { name: "Inbox" }).click();
  await expect(tab.heading("Inbox")).toBeVisible();
  await tab.page.goBack();
  await expect.poll(() => topOf(tab, 42)).toBe(60);
});

test("scrolling up during a stream holds the place, by wheel and by key", async ({ tab, host }) => {
  const id = await host.chat("many 60");
  await tab.open(id);
  await host.send(id, "many 2\nsleep 50\n".repeat(1500).trim());
  const fromEnd = () => tab.transcript.evaluate((it) => it.scrollHeight - it.scrollTop - it.clientHeight);
  await expect.poll(async () => (await tab.cachedRange())?.last).toBeGreaterThan(100);
  await tab.transcript.hover();
  for (const scrollUp of [() => tab.page.mouse.wheel(0, -300), () => tab.transcript.press("PageUp")]) {
    await scrollUp();
    await expect.poll(fromEnd).toBeGreaterThan(1500);
    await tab.button("Jump to latest").click();
    await expect.poll(fromEnd).toBeLessThan(10);
  }
});

test("a very long reply is followed to its end without redrawing its start or storing it whole", async ({
  tab,
  host,
}) => {
  await tab.open(await host.chat());
  await tab.send("stream 400 0 100\nwait go\nstream 300 5 3000\nsay \\n\\nThe end.");
  const reply = tab.records("agent");
  await expect(reply).toContainText("w400");
  const redraws = await reply
    .locator("p")
    .first()
    .evaluateHandle((start) => {
      const seen = { start, count: 0 };
      new MutationObserver(() => seen.count++).observe(start, { subtree: true, childList: true, characterData: true });
      return seen;
    });
  host.write("harbour/go");
  await expect(reply.locator("p").last()).toHaveText("The end.", { timeout: 60_000 });
  await expect(reply.locator("p").last()).toBeInViewport();
  expect(await redraws.evaluate(({ start, count }) => [start.isConnected, count])).toEqual([true, 0]);
  expect((await tab.stored<{ text: string }>("records"))[1]?.text.length).toBeLessThanOrEqual(96 << 10);
});

test("a finger that scrolls up into a growing reply keeps its place", async ({ host, newDevice }) => {
  const phone = await newDevice(PHONE);
  await phone.open(await host.chat());
  await phone.send("stream 1000 0\nwait go\nstream 100 10 200\nsay Done");
  await expect(phone.records("agent")).toContainText("w1000");
  await expect(phone.record(1)).not.toBeInViewport();
  const touch = await phone.page.context().newCDPSession(phone.page);
  for (let y = 200; y <= 500; y += 30) {
    await touch.send("Input.dispatchTouchEvent", {
      type: y > 200 ? "touchMove" : "touchStart",
      touchPoints: [{ x: 200, y }],
    });
  }
  await expect(phone.page.locator(".jumps")).toHaveAttribute("data-at-end", "false");
  const place = await topOf(phone, 2);
  host.write("harbour/go");
  await expect(phone.records("agent")).toContainText("Done");
  // The finger is still down, and its last moves may have landed after the place was read.
  expect(Math.abs((await topOf(phone, 2)) - place)).toBeLessThan(300);
});

test("the end is still followed after a denial with a note or an edit", async ({ host, newDevice }) => {
  const phone = await newDevice(PHONE);
  await phone.open(await host.chat("many 30"));
  for (const round of [1, 2]) {
    await phone.send("run true");
    await phone.button("Deny with a note").click();
    await phone.asks.getByRole("textbox").fill(`many 15\nsleep 100\nsay Noted ${round}`);
    await phone.button("Deny and send note").click();
    await expect(phone.records("agent").filter({ hasText: `Noted ${round}` })).toBeInViewport();

    await phone.send("run true");
    await phone.button("Edit", phone.asks).click();
    await phone.asks.getByRole("textbox").fill(`echo edited ${round}\n${"true\n".repeat(20)}`);
    await phone.asks.locator("button.primary").click();
    await expect(phone.records("agent").filter({ hasText: `edited ${round}` })).toBeInViewport();
  }
});
