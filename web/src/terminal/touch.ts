// Scrolling with a finger, which xterm.js leaves out.

import type { Terminal } from "@xterm/xterm";

/** Pixels that a tap may wander. */
const SLOP = 8;

export function scrollByTouch(xterm: Terminal, area: HTMLElement, rowHeight: () => number, signal: AbortSignal): void {
  let from = 0;
  let dragging = false;

  function start({ clientY }: PointerEvent) {
    from = clientY;
    dragging = false;
  }

  function move(event: PointerEvent) {
    if (event.pointerType !== "touch" || !event.isPrimary) return;
    dragging ||= Math.abs(from - event.clientY) > SLOP;
    const rows = dragging ? Math.trunc((from - event.clientY) / rowHeight()) : 0;
    if (!rows) return;
    // Redrawing removes the text that the finger came down on, and its events with it.
    area.setPointerCapture(event.pointerId);
    from -= rows * rowHeight();
    if (xterm.buffer.active.type === "normal" && xterm.modes.mouseTrackingMode === "none") xterm.scrollLines(rows);
    else turnWheel(rows, event);
  }

  /** A full-screen program does its own scrolling, and xterm.js knows how to tell it of a wheel. */
  function turnWheel(rows: number, { clientX, clientY }: PointerEvent) {
    const notch = { clientX, clientY, deltaY: Math.sign(rows), deltaMode: WheelEvent.DOM_DELTA_LINE, cancelable: true };
    for (let left = Math.abs(rows); left > 0; left--) xterm.element?.dispatchEvent(new WheelEvent("wheel", notch));
  }

  area.addEventListener("pointerdown", start, { signal });
  area.addEventListener("pointermove", move, { signal });
}
