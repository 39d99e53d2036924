// Tests keyboard, mouse and touch input from the browser panel, by what the remote page receives.

import { expect, PHONE, test } from "./rig";
import { Panel } from "./rig/panel";
import { SPOTS, type Site } from "./rig/site";

test.describe.configure({ timeout: 150_000 });

const holds = (site: Site, value: string) => expect.poll(() => site.seen?.value).toBe(value);

/** The latest presses and releases, each within `slack` pixels of its point. */
async function felt(site: Site, slack: number, ...events: ["down" | "up", { x: number; y: number }, number?][]) {
  const near = (value: number) => expect.closeTo(value, -Math.log10(2 * slack));
  const wanted = events.map(([type, { x, y }, clicks = 1]) => ({
    type: `mouse${type}`,
    x: near(x),
    y: near(y),
    clicks,
  }));
  await expect.poll(() => site.seen?.mouse.slice(-events.length)).toEqual(wanted);
}

test("typing works as in any field: keys, select-all, accents, an input method and paste", async ({
  tab,
  site,
  context,
}) => {
  const panel = await Panel.onProbe(tab, site);
  const { keyboard } = tab.page;
  await panel.click(SPOTS.field);
  await keyboard.type("Low tide!");
  for (const key of ["Backspace", "Home", "Delete", "N"]) await keyboard.press(key);
  await holds(site, "Now tide");
  for (const selectAll of ["Control+a", "Meta+a"]) {
    await keyboard.press(selectAll);
    await keyboard.type(selectAll);
    await holds(site, selectAll);
  }

  await keyboard.press("Control+a");
  await panel.compose("Dead", ["~"], "ã");
  await panel.compose("Process", ["m", "み", "みなと"]);
  await expect(tab.page.locator(".browser-draft")).toHaveText("みなと");
  await holds(site, "ã");
  await panel.compose("Process", [], "港");
  await holds(site, "ã港");

  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const paste = async (text: string) => {
    await tab.page.evaluate((it) => navigator.clipboard.writeText(it), text);
    await keyboard.press("ControlOrMeta+v");
  };
  await paste("x".repeat(10_001));
  await expect(panel.notices).toContainText("a page takes at most 10,000 characters");
  await paste(" ⚓ pasted");
  await expect.poll(() => site.seen).toMatchObject({ value: "ã港 ⚓ pasted", keysDown: [] });

  await keyboard.press("Control+Shift+ArrowUp");
  await expect(panel.button("Hand back")).toBeFocused();
});

test("the mouse clicks, double-clicks, drags and scrolls, at any size", async ({ tab, site }) => {
  const panel = await Panel.onProbe(tab, site);
  const { mouse } = tab.page;
  const far = { x: 1200, y: 740 };
  expect((await panel.picture.boundingBox())?.width).toBeLessThan(1200);
  await panel.click(far, 2);
  await felt(site, 2, ["down", far], ["up", far], ["down", far, 2], ["up", far, 2]);

  await tab.page.setViewportSize({ width: 1000, height: 700 });
  await panel.fitted();
  const to = { x: 420, y: 380 };
  await panel.hover(SPOTS.blank);
  await mouse.down();
  await panel.hover(to);
  await mouse.up();
  await felt(site, 1.5, ["down", SPOTS.blank], ["up", to]);

  const before = await panel.picture.boundingBox();
  await mouse.wheel(0, 300);
  await expect.poll(() => site.seen?.scrolled).toBe(300);
  expect(await panel.picture.boundingBox()).toEqual(before);
  await panel.button("Hand back").click();
  await expect.poll(() => site.seen).toMatchObject({ width: 1280, height: 800 });
});

test("the address bar, history, popups and dialogs", async ({ tab, site, host }) => {
  const panel = await Panel.onProbe(tab, site);
  await panel.click(SPOTS.ask);
  const dialog = tab.page.getByRole("alertdialog");
  await expect(dialog.getByRole("textbox", { name: "Which berth?" })).toHaveValue("North");
  await tab.page.keyboard.type("South");
  await tab.page.keyboard.press("Enter");
  await expect.poll(() => site.seen?.answer).toBe("South");
  await expect(dialog).toBeHidden();

  await panel.click(SPOTS.popup);
  await expect(panel.tabs).toHaveText(["Probe", "Harbour office"]);
  await panel.shows("login");
  await panel.tabs.first().click();
  await panel.shows("probe");
  await panel.button("Close tab").click();
  await panel.shows("login");
  await expect(panel.tabs).toHaveCount(0);

  await panel.enter(`${site.name}/probe`);
  await panel.shows("probe");
  await panel.button("Previous page").click();
  await expect(panel.address).toHaveValue(site.url("login"));
  await panel.button("Browser actions").click();
  await tab.button("Next page").click();
  await expect(panel.address).toHaveValue(site.url("probe"));

  await panel.enter(`localhost:${host.port}`);
  await expect(panel.notices).toContainText("cannot be opened here");
  await expect(panel.address).toHaveValue(site.url("probe"));
});

test.describe("on a phone", () => {
  test.use(PHONE);

  test("fingers tap, drag, scroll and zoom, and move only the remote page", async ({ tab, site }) => {
    const panel = await Panel.onProbe(tab, site);
    await panel.fitted();
    await panel.tap(SPOTS.blank);
    await felt(site, 1.5, ["down", SPOTS.blank], ["up", SPOTS.blank]);

    const from = { x: 60, y: 420 };
    const to = { x: 300, y: 460 };
    await panel.touch("touchStart", [await panel.place(from)]);
    await felt(site, 1.5, ["down", from]);
    await panel.touch("touchMove", [await panel.place(to)]);
    await panel.touch("touchEnd");
    await felt(site, 1.5, ["down", from], ["up", to]);

    await panel.swipe([
      { x: 200, y: 600 },
      { x: 200, y: 400 },
    ]);
    await expect.poll(() => site.seen?.scrolled).toBeGreaterThanOrEqual(199);
    await panel.flick([
      { x: 200, y: 600 },
      { x: 200, y: 500 },
    ]);
    await expect.poll(() => site.seen?.scrolled).toBeGreaterThan(500);
    expect(site.seen?.mouse).toHaveLength(4);

    await panel.button("Desktop size").tap();
    await expect(panel.picture).toHaveAttribute("width", "1280");
    const middle = { x: 640, y: 400 };
    const { x, y } = await panel.place(middle);
    await panel.swipe(
      [
        { x: x - 30, y },
        { x: x - 120, y },
      ],
      [
        { x: x + 30, y },
        { x: x + 120, y },
      ],
    );
    await expect.poll(async () => (await panel.picture.boundingBox())?.width).toBeCloseTo(4 * 390, -1);
    await panel.tap(middle);
    await felt(site, 2, ["down", middle], ["up", middle]);
    expect(await tab.page.evaluate(() => [scrollY, visualViewport?.scale])).toEqual([0, 1]);
    await expect(panel.button("Hand back")).toBeInViewport({ ratio: 1 });
  });

  test("the keyboard composes, corrects and deletes, and leaves the page its size", async ({ tab, site }) => {
    const panel = await Panel.onProbe(tab, site);
    const { keyboard } = tab.page;
    await panel.fitted();
    const { height } = await panel.picture.evaluate(({ height }: HTMLCanvasElement) => ({ height }));
    const raised = (is: boolean) => expect(panel.button("Keyboard")).toHaveAttribute("aria-pressed", String(is));
    await panel.tapField(SPOTS.field);
    await panel.tap(SPOTS.blank);
    await raised(false);
    // A keyboard from the button stays, for a page that takes keys without a field.
    await panel.button("Keyboard").tap();
    await panel.tap(SPOTS.blank);
    await raised(true);
    await panel.tap(SPOTS.field);
    await tab.page.setViewportSize({ width: 390, height: 480 });
    await panel.compose("Unidentified", ["m", "ma", "mare"]);
    await holds(site, "mare");
    await panel.compose("Unidentified", [], "maré ");
    await holds(site, "maré ");
    await expect(panel.button("Hand back")).toBeInViewport({ ratio: 1 });

    // After a tap the keyboard knows nothing of the text, and must still be able to delete it.
    await panel.tap({ ...SPOTS.field, x: 280 });
    for (const key of ["Backspace", "Backspace"]) await keyboard.press(key);
    await holds(site, "mar");
    await panel.button("Paste").tap();
    await tab.dialog.getByRole("textbox").fill("ina");
    expect(site.seen?.height).toBe(height);
    await tab.button("Insert").tap();
    await holds(site, "marina");
  });
});
