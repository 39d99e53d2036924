// Scrolling with a finger, which xterm.js leaves out.

import type { Terminal } from "@xterm/xterm";

/** Pixels that a tap may wander. */
const SLOP = 8;
/** Rows that a program with the mouse moves for one notch of the wheel, by custom. */
const NOTCH = 3;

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
    const tracking = xterm.modes.mouseTrackingMode !== "none";
    const step = rowHeight() * (tracking ? NOTCH : 1);
    const steps = dragging ? Math.trunc((from - event.clientY) / step) : 0;
    if (!steps) return;
    // Redrawing removes the text that the finger came down on, and its events with it.
    area.setPointerCapture(event.pointerId);
    from -= steps * step;
    if (xterm.buffer.active.type === "normal" && !tracking) xterm.scrollLines(steps);
    else turnWheel(steps, event);
  }

  /** A full-screen program does its own scrolling, and xterm.js knows how to tell it of a wheel. */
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

  /** Otherwise Chromium starts a fling that moves nothing, and spends the next tap on stopping it. */
  function keep(event: TouchEvent) {
    if (dragging && event.touches.length === 1) event.preventDefault();
  }

  area.addEventListener("touchmove", keep, { signal, passive: false });
  area.addEventListener("pointerdown", start, { signal });
  area.addEventListener("pointermove", move, { signal });
}
