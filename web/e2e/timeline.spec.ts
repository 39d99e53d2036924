// The Timeline: any stream at any moment, on a running host and from an exported file.

import { readFileSync } from "node:fs";
import type { LoggedEvent } from "../src/core/protocol/types";
import { expect, PHONE, test } from "./rig";
import { inspect, overflowingControls } from "./rig/inspect";
import { Terminal } from "./rig/terminal";
import { Timeline } from "./rig/timeline";
import { Viewer } from "./rig/viewer";

const MARKUP = "<i>now</i>";

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    test.use(options);

    test("a conversation is scrubbed, compared, searched and followed", async ({ tab, host }) => {
      const id = await host.chat(`say Ebb ${MARKUP}`, "say High tide");
      const stream = `conversation/${id}`;
      const timeline = new Timeline(tab);
      const events = await host.cli<LoggedEvent>("replay", stream);
      const those = (type: string) => events.filter((it) => it.type === type).map(({ revision }) => revision);
      const [began = 0] = those("TurnStarted");
      const [ended = 0] = those("TurnEnded");

      await tab.open(id);
      await tab.button("Conversation actions").click();
      await tab.page.getByRole("link", { name: "Show in the Timeline" }).click();
      await timeline.seek(began);
      await expect(timeline.current).toContainText("TurnStarted");
      await expect(timeline.events.filter({ hasText: "MessageAccepted" }).first()).toContainText(MARKUP);
      await timeline.show("Transcript");
      await expect(tab.records()).toHaveText([`say Ebb ${MARKUP}`]);
      await timeline.seek(ended);
      await expect(tab.records("agent")).toHaveText([`Ebb ${MARKUP}`]);

      await timeline.show("State");
      await expect(timeline.field("records")).toHaveText("records 2");
      await expect(timeline.changes).toContainText(/turn {.*→ null/);
      await tab.page.getByLabel("Changes since revision").fill("1");
      await expect(timeline.changes).toContainText("records 0 → 2");
      await inspect(tab, `${size}-timeline`);
      expect.soft(await overflowingControls(tab)).toEqual([]);
      await expect(tab.page).toHaveURL(new RegExp(`/${ended}$`));

      await timeline.field("status").click();
      await tab.dialog.getByLabel("Value").fill("asking");
      await tab.button("Find the first").click();
      await expect(tab.dialog.getByRole("alert")).toHaveText("No such revision was found.");
      await tab.dialog.getByLabel("Field").fill("records");
      await tab.dialog.getByLabel("Value").fill("1");
      await tab.button("Find the first").click();
      await timeline.isAt(began);

      await timeline.show("Cause");
      const chain = tab.page.getByRole("group", { name: "Causal chain" }).getByRole("link");
      await expect(chain.first()).toContainText("MessageAccepted");
      await expect(chain.filter({ hasText: "TurnEnded" }).first()).toBeVisible();

      await tab.button("Follow").click();
      await timeline.show("Transcript");
      await host.send(id, "say Slack water");
      await expect(tab.records("agent").last()).toHaveText("Slack water");
    });
  });
}

test("with a filter on, the state and the transcript are still those at the scrubber", async ({ tab, host }) => {
  const id = await host.chat("say Ebb", "say Flood");
  const timeline = new Timeline(tab);
  const stream = `conversation/${id}`;
  const [ended] = await host.cli<LoggedEvent>("replay", stream, "--type", "TurnEnded");
  for (const [address, unit] of [
    [stream, "revision"],
    ["all", "position"],
  ] as const) {
    // Leave first, or the seek could reach the previous address's scrubber.
    await tab.go("#/inbox");
    await expect(timeline.scrubber).toBeHidden();
    await tab.go(`#/timeline/${address}?types=TurnStarted`);
    await timeline.seek(ended?.[unit] ?? 0);
    await timeline.show("State");
    await expect(timeline.field("records")).toHaveText("records 2");
    await timeline.show("Transcript");
    await expect(tab.records()).toHaveText(["say Ebb", "Ebb"]);
    if (address === stream) await inspect(tab, "desktop-timeline-filtered");
    await tab.button("Previous event").click();
    await expect(tab.records()).toHaveText(["say Ebb"]);

    // Before the first event that matches.
    await timeline.seek(1);
    await timeline.show("State");
    await expect(timeline.field("records")).toHaveText("records 0");
    await tab.button("Next event").click();
    await expect(timeline.field("records")).toHaveText("records 1");
  }
});

test("the whole log is filtered, and a long stream is read a window at a time", async ({ tab, host }) => {
  const id = await host.chat("many 600");
  const timeline = new Timeline(tab);
  const [accepted] = await host.cli<LoggedEvent>("replay", "--type", "MessageAccepted");
  await tab.openTimeline();
  await tab.button("Filters").click();
  await tab.dialog.getByLabel("Event types").fill("MessageAccepted, TunnelOpened");
  await tab.button("Conversations", tab.dialog).click();
  await tab.button("Apply").click();
  await expect(timeline.events).toHaveText([new RegExp(`^${accepted?.position}MessageAccepted`)]);
  await timeline.show("Details");
  await expect(timeline.field("text")).toHaveText('text "many 600"');
  await tab.button(accepted?.command ?? "").click();
  await tab.page.getByRole("button", { name: /^Event types/ }).click();
  await expect(timeline.current).toContainText("TurnEnded");
  await tab.go(`#/timeline/all?until=2001-01-01T00:00:00Z`);
  await expect(tab.heading("No event matches")).toBeVisible();

  await tab.page.getByRole("link", { name: /^many 600/ }).click();
  await expect(tab.page).toHaveURL(new RegExp(id));
  await expect(tab.records("agent").last()).toHaveText("Record 600");
  const box = await timeline.scrubber.boundingBox();
  const y = (box?.y ?? 0) + 20;
  const left = box?.x ?? 0;
  const width = box?.width ?? 0;
  await tab.page.mouse.move(left + width - 8, y);
  await tab.page.mouse.down();
  await tab.page.mouse.move(left + width / 2, y, { steps: 10 });
  const middle = await timeline.scrubber.inputValue();
  await expect(timeline.current.locator(".event-number")).toHaveText(middle);
  await expect(timeline.current).toBeInViewport();
  await expect(tab.records("agent").nth(-2)).toHaveText(/^Record (29|30)\d$/);
  await tab.page.mouse.up();
  expect(await timeline.events.count()).toBeLessThanOrEqual(200);
});

test.describe("on a phone", () => {
  test.use(PHONE);

  test("a terminal's output plays back, and takes no input", async ({ tab }) => {
    const terminal = await Terminal.open(tab);
    await terminal.run(String.raw`printf 'eb%s\033[c\n' b; echo flo''od`);
    await terminal.shows("flood");
    await tab.button("Replay or inspect").click();
    await tab.page.getByRole("link", { name: "Show in the Timeline" }).click();
    await new Timeline(tab).show("Output");
    const screen = tab.page.locator(".playback .xterm-rows");
    const seek = tab.page.getByLabel("Output so far");
    await expect(screen).toContainText(/ebb.*flood/s);
    await inspect(tab, "phone-timeline-output");
    const attached = await tab.requests("terminal.attach");
    await seek.fill("0");
    await expect(screen).not.toContainText("printf");
    await tab.page.locator(".playback .xterm").click();
    await tab.page.keyboard.type("typed");
    await tab.button("Play").click();
    await expect(screen).toContainText(/ebb.*flood/s);
    await expect(screen).not.toContainText("typed");
    expect(await tab.requests("terminal.attach")).toEqual(attached);
  });

  test("the log is verified and exported, and the export opens in a viewer", async ({ tab, host, newTab }) => {
    await host.chat("say Spring tide");
    await tab.page.evaluate(() => (window.showSaveFilePicker = undefined));
    await tab.go("#/timeline");
    await tab.button("Verify").click();
    await expect(tab.dialog.getByRole("status")).toContainText(/The log is sound\d+ events/);
    await tab.button("Close").click();
    await tab.button("Export").click();
    const save = async () => {
      const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.button("Download").click()]);
      return download.path();
    };
    const redacted = readFileSync(await save(), "utf8");
    expect([redacted.includes("TurnEnded"), redacted.includes("Spring tide")]).toEqual([true, false]);
    await tab.dialog.getByRole("radio", { name: /^Everything/ }).check();
    const file = await save();

    const viewer = new Viewer();
    try {
      const viewing = await newTab(undefined, await viewer.open(file));
      await viewing.go();
      await expect(viewing.page.getByText("Read-only")).toBeVisible();
      const conversation = viewing.page.getByRole("link", { name: /^say Spring tide/ });
      await expect(conversation).toBeVisible();
      await inspect(viewing, "phone-viewer");
      await conversation.click();
      await new Timeline(viewing).show("Transcript");
      await expect(viewing.records("agent")).toHaveText(["Spring tide"]);
      await viewing.page.evaluate(() => (location.hash = "#/host"));
      await expect(viewing.heading("Timeline")).toBeVisible();
      const methods = await viewing.page.evaluate(() => window.requests.map(({ method }) => method));
      expect([...new Set(methods)].sort()).toEqual(["log.replay", "log.streams", "log.transcript"]);
    } finally {
      await viewer.remove();
    }
  });
});

test.describe("with streams that expire", () => {
  test.use({ setUp: { change: (host) => (host.settings.stream_expiry_seconds = 1) } });

  test("a tombstone is shown, and what it names is gone", async ({ tab, host }) => {
    await host.cli("status");
    const [tombstone] = await host.cli<LoggedEvent>("replay", "--kind", "retention", "--follow", "--limit", "1");
    const [gone] = Object.keys((tombstone?.data as { through: object }).through);
    const timeline = new Timeline(tab);
    await tab.openTimeline();
    await expect(timeline.events.filter({ hasText: "StreamsExpired" }).first()).toBeVisible();
    await tab.page.getByRole("link", { name: /^retention/ }).click();
    await expect(timeline.current).toContainText("StreamsExpired");
    await tab.go(`#/timeline/tunnel/${gone}`);
    await expect(tab.heading("The log has no such stream")).toBeVisible();
  });
});
