// Turns mouse and touch events on the stage into mouse input for the remote page.

import type { BrowserInput, Button, Modifier } from "../../core/protocol/types";
import { Clicks, Gestures } from "./gestures";
import { modifiersOf } from "./keys";
import type { Screen } from "./screen";
import { scroll, toPage, zoom, type Point } from "./view";

/** The mouse buttons, in the order of their bits in `PointerEvent.buttons`. */
const BUTTONS: Button[] = ["left", "right", "middle"];
/** The greatest distance in pixels between the presses of a double click. */
const REACH = { mouse: 4, finger: 24 };
/** Pixels per line, for wheel events that are measured in lines. */
const LINE = 40;

export class Pointer {
  private readonly clicks = new Clicks();
  /** The buttons that are down on the page, each with its click count. */
  private readonly down = new Map<Button, number>();
  private buttons = 0;
  /** When the latest pointer event happened, which on a busy page is well before it is handled. */
  private time = 0;
  private readonly gestures = new Gestures({
    tap: (at) => {
      this.move(at);
      this.press(at, "left", REACH.finger);
      this.release(at, "left");
      this.onTap(toPage(this.screen.view, at));
    },
    scroll: (at, by) => this.scroll(at, by),
    pinch: (factor, from, to) => this.screen.show(zoom(this.screen.view, factor, from, to)),
    grab: (at) => {
      this.move(at);
      this.press(at, "left", -1);
    },
    drag: (at) => this.move(at),
    drop: (at) => this.release(at, "left"),
  });

  constructor(
    private readonly screen: Screen,
    private readonly send: (input: BrowserInput) => void,
    /** Called during a finger's tap, with its point on the page. */
    private readonly onTap: (at: Point) => void,
  ) {}

  listen(area: HTMLElement, signal: AbortSignal): void {
    signal.addEventListener("abort", () => this.gestures.stop());
    // A press on a control, such as Back, must not leave the next page scrolling.
    const stopIfOutside = (event: Event) => event.composedPath().includes(area) || this.gestures.stop();
    document.addEventListener("pointerdown", stopIfOutside, { signal });
    const place = ({ clientX, clientY }: MouseEvent) => {
      const { left, top } = area.getBoundingClientRect();
      return { x: clientX - left, y: clientY - top };
    };
    const listener = (event: PointerEvent) => {
      this.time = event.timeStamp;
      if (event.type === "pointerdown") area.setPointerCapture(event.pointerId);
      if (event.pointerType === "touch") this.touch(event, place(event));
      else this.mouse(event, place(event));
    };
    for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"] as const) {
      area.addEventListener(type, listener, { signal });
    }
    area.addEventListener("wheel", (event) => this.wheel(event, place(event)), { signal, passive: false });
    // By default these events would take the focus (closing the keyboard), open a menu, or scroll the client.
    for (const type of ["mousedown", "contextmenu", "touchmove", "wheel"]) {
      area.addEventListener(type, (event) => event.preventDefault(), { signal, passive: false });
    }
  }

  private touch({ type, pointerId, timeStamp }: PointerEvent, at: Point): void {
    if (type === "pointerdown") this.gestures.down(pointerId, at, timeStamp);
    else if (type === "pointermove") this.gestures.move(pointerId, at, timeStamp);
    else this.gestures.up(pointerId, timeStamp, type === "pointercancel");
  }

  /** Pressing a second button fires `pointermove`, so presses are detected from changes in `buttons`. */
  private mouse(event: PointerEvent, at: Point): void {
    const modifiers = modifiersOf(event);
    const changed = event.buttons ^ this.buttons;
    this.buttons = event.buttons;
    if (!changed) this.move(at, modifiers);
    for (const [bit, button] of BUTTONS.entries()) {
      if (!(changed & (1 << bit))) continue;
      if (!(event.buttons & (1 << bit))) this.release(at, button, modifiers);
      // Ignore a drag that began elsewhere and enters with its button already down.
      else if (event.button >= 0) this.press(at, button, REACH.mouse, modifiers);
    }
  }

  /** Browsers report a touchpad pinch as a wheel event with Control held. */
  private wheel({ ctrlKey, deltaMode, deltaX, deltaY }: WheelEvent, at: Point): void {
    const unit = [1, LINE, this.screen.view.stage.height][deltaMode] ?? 1;
    if (ctrlKey) this.screen.show(zoom(this.screen.view, 2 ** ((-deltaY * unit) / 200), at));
    else this.scroll(at, { x: deltaX * unit, y: deltaY * unit });
  }

  private move(at: Point, modifiers?: Modifier[]): void {
    const { x, y, inside } = toPage(this.screen.view, at);
    if (inside || this.down.size) this.send({ type: "move", x, y, modifiers });
  }

  private press(at: Point, button: Button, reach: number, modifiers?: Modifier[]): void {
    const { x, y, inside } = toPage(this.screen.view, at);
    if (!inside) return;
    const clicks = this.clicks.count(at, this.time, button, reach);
    this.down.set(button, clicks);
    this.screen.pressed = { x, y };
    this.send({ type: "down", x, y, button, clicks, modifiers });
  }

  private release(at: Point, button: Button, modifiers?: Modifier[]): void {
    const { x, y } = toPage(this.screen.view, at);
    const clicks = this.down.get(button);
    if (this.down.delete(button)) this.send({ type: "up", x, y, button, clicks, modifiers });
  }

  private scroll(at: Point, by: Point): void {
    const { view, rest } = scroll(this.screen.view, by);
    this.screen.show(view);
    const { x, y } = toPage(view, at);
    if (Math.hypot(rest.x, rest.y) > 0.01) this.send({ type: "wheel", x, y, dx: rest.x, dy: rest.y });
  }
}
