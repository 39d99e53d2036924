// Adds touch scrolling, which xterm.js lacks.

import type { Terminal } from "@xterm/xterm";

/** How far a finger may move, in pixels, and still count as a tap. */
const TAP_TOLERANCE = 8;
/** The rows that a program with mouse tracking conventionally scrolls per wheel notch. */
const ROWS_PER_NOTCH = 3;

export function scrollByTouch(xterm: Terminal, area: HTMLElement, rowHeight: () => number, signal: AbortSignal): void {
  let from = 0;
  let dragging = false;

  function start({ clientY }: PointerEvent) {
    from = clientY;
    dragging = false;
  }

  function move(event: PointerEvent) {
    if (event.pointerType !== "touch" || !event.isPrimary) return;
    dragging ||= Math.abs(from - event.clientY) > TAP_TOLERANCE;
    const tracking = xterm.modes.mouseTrackingMode !== "none";
    const step = rowHeight() * (tracking ? ROWS_PER_NOTCH : 1);
    const steps = dragging ? Math.trunc((from - event.clientY) / step) : 0;
    if (!steps) return;
    // Capture the pointer: redrawing removes the touched element, which would end its events.
    area.setPointerCapture(event.pointerId);
    from -= steps * step;
    if (xterm.buffer.active.type === "normal" && !tracking) xterm.scrollLines(steps);
    else turnWheel(steps, event);
  }

  /** A full-screen program scrolls by itself, so send wheel events, which xterm.js forwards to it. */
  function turnWheel(notches: number, { clientX, clientY }: PointerEvent) {
    const notch = {
      clientX,
      clientY,
      deltaY: Math.sign(notches),
      deltaMode: WheelEvent.DOM_DELTA_LINE,
      cancelable: true,
    };
    for (let left = Math.abs(notches); left > 0; left--) xterm.element?.dispatchEvent(new WheelEvent("wheel", notch));
  }

  /** Without this, Chromium starts a fling that scrolls nothing, and uses up the next tap to stop it. */
  function preventFling(event: TouchEvent) {
    if (dragging && event.touches.length === 1) event.preventDefault();
  }

  area.addEventListener("touchmove", preventFling, { signal, passive: false });
  area.addEventListener("pointerdown", start, { signal });
  area.addEventListener("pointermove", move, { signal });
}
