// Page object for the browser panel, with the multi-touch and input-method events that Playwright lacks.

import { expect, type CDPSession } from "@playwright/test";
import { BACKGROUNDS, type Site } from "./site";
import type { Tab } from "./tab";

interface Point {
  x: number;
  y: number;
}

export class Panel {
  private session?: Promise<CDPSession>;

  constructor(readonly tab: Tab) {}

  /** Opens the site's probe page in the first workspace's Browser tool, which takes over the browser. */
  static async onProbe(tab: Tab, site: Site): Promise<Panel> {
    const panel = new Panel(tab);
    await tab.openTool("Browser");
    await panel.enter(site.url("probe"));
    await panel.shows("probe");
    await panel.says("You are in control.");
    return panel;
  }

  get picture() {
    return this.tab.page.locator(".browser canvas");
  }
  get address() {
    return this.tab.page.locator(".browser-bar").getByRole("textbox");
  }
  get bar() {
    return this.tab.page.locator(".hold-bar");
  }
  get notices() {
    return this.tab.page.locator(".browser").getByRole("alert");
  }
  get tabs() {
    return this.tab.page.getByRole("tablist", { name: "Pages" }).getByRole("tab");
  }

  readonly button = (name: string) => this.tab.button(name, this.tab.page.locator(".browser"));

  async enter(address: string): Promise<void> {
    await this.address.fill(address);
    await this.address.press("Enter");
  }

  async says(status: string | RegExp): Promise<void> {
    await expect(this.bar.getByRole("status")).toHaveText(status);
  }

  /** Waits for a frame of the named page. The timeout is long because the browser may have to start first. */
  async shows(name: keyof typeof BACKGROUNDS): Promise<void> {
    const difference = () =>
      this.picture.evaluate((canvas: HTMLCanvasElement, wanted) => {
        const pixel = canvas.getContext("2d", { alpha: false })?.getImageData(4, 4, 1, 1).data ?? [];
        return Math.max(...wanted.map((part, index) => Math.abs(part - (pixel[index] ?? 0))));
      }, BACKGROUNDS[name]);
    await expect.poll(difference, { message: `a picture of the ${name} page`, timeout: 60_000 }).toBeLessThan(8);
    await expect(this.picture).toBeVisible();
  }

  /** Waits for a frame whose size matches the panel's. */
  async fitted(): Promise<void> {
    const misfit = ({ width, height, parentElement: stage }: HTMLCanvasElement) => {
      const page = `${width}x${height}`;
      const panel = [stage?.clientWidth, stage?.clientHeight].join("x");
      return page === panel ? undefined : { page, panel };
    };
    await expect.poll(() => this.picture.evaluate(misfit), { message: "a page of the panel's size" }).toBeUndefined();
  }

  /** Converts a point on the remote page to a point on the screen. */
  place(point: Point): Promise<Point> {
    return this.picture.evaluate((canvas: HTMLCanvasElement, { x, y }) => {
      const box = canvas.getBoundingClientRect();
      return { x: box.x + (x * box.width) / canvas.width, y: box.y + (y * box.height) / canvas.height };
    }, point);
  }

  async click(point: Point, clickCount = 1): Promise<void> {
    const { x, y } = await this.place(point);
    await this.tab.page.mouse.click(x, y, { clickCount });
  }

  async hover(point: Point): Promise<void> {
    const { x, y } = await this.place(point);
    await this.tab.page.mouse.move(x, y, { steps: 5 });
  }

  async tap(point: Point): Promise<void> {
    const { x, y } = await this.place(point);
    await this.tab.page.touchscreen.tap(x, y);
  }

  /** Taps a text field until the client knows that it is one, and raises the keyboard. */
  async tapField(point: Point): Promise<void> {
    await expect(async () => {
      await this.tap(point);
      await expect(this.tab.page.locator(".browser-field")).toBeFocused({ timeout: 1000 });
    }).toPass();
  }

  /** Sends a touch event. `fingers` lists every finger that is on the screen after it. `time` is in milliseconds. */
  async touch(type: "touchStart" | "touchMove" | "touchEnd", fingers: Point[] = [], time = Date.now()): Promise<void> {
    const touchPoints = fingers.map((finger, id) => ({ ...finger, id }));
    await (await this.devTools()).send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: time / 1000 });
  }

  /** Moves each finger from one point on the screen to another, and rests there before lifting it. */
  swipe(...paths: [Point, Point][]): Promise<void> {
    return this.stroke(paths, 200);
  }

  /** Like `swipe`, but lifts the finger while it is moving. */
  flick(path: [Point, Point]): Promise<void> {
    return this.stroke([path], 0);
  }

  private async stroke(paths: [Point, Point][], rest: number): Promise<void> {
    const along = (part: number) =>
      paths.map(([a, b]) => ({ x: a.x + (b.x - a.x) * part, y: a.y + (b.y - a.y) * part }));
    // Send all steps at once, so that a slow machine cannot turn the swipe into a long press.
    const moves = [0.25, 0.5, 0.75, 1].map((part) => ["touchMove", along(part)] as const);
    const steps = [["touchStart", along(0)], ...moves, ["touchEnd", []]] as const;
    const began = Date.now() - 100 - rest;
    const timeOf = (type: string, step: number) => began + 16 * step + (type === "touchEnd" ? rest : 0);
    await Promise.all(steps.map(([type, fingers], step) => this.touch(type, [...fingers], timeOf(type, step))));
  }

  /** Composes each draft with an input method, then commits `text`. Android names every key "Unidentified". */
  async compose(key: "Dead" | "Process" | "Unidentified", drafts: string[], text?: string): Promise<void> {
    const devTools = await this.devTools();
    const pressKey = () =>
      devTools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key, windowsVirtualKeyCode: 229 });
    for (const draft of drafts) {
      await pressKey();
      await devTools.send("Input.imeSetComposition", {
        text: draft,
        selectionStart: draft.length,
        selectionEnd: draft.length,
      });
    }
    if (text === undefined) return;
    await pressKey();
    await devTools.send("Input.insertText", { text });
  }

  private devTools(): Promise<CDPSession> {
    return (this.session ??= this.tab.page.context().newCDPSession(this.tab.page));
  }
}
