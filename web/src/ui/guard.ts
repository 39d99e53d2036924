// Makes a control that approves or destroys ignore input for a moment after it appears, moves or changes its
// meaning, so that a tap meant for something else cannot land on it.
//
// To guard a control, or a group of controls, give it `data-guarded`. Buttons of the class `danger` are
// guarded already. If a control's target can change, name the target: `data-guarded={version}`.

import { isCovered, placementOf, scrolled, shift, type Placement } from "./placement";

const GUARDED = "[data-guarded], button.danger";
/** Longer than a double tap, and than the time it takes to notice a change and hold back a finger. */
const DELAY = 500;
/** A control that has moved fewer pixels than this is still where the user aimed. */
const TOLERANCE = 12;
/** How often to poll for movement that causes no DOM mutation, such as an image loading. */
const POLL_INTERVAL = 125;
/**
 * The guard's value for `aria-disabled`. ARIA ignores case and CSS selectors do not, so the control is not
 * dimmed, and a `"true"` that its component has set is never mistaken for the guard's and removed.
 */
const IGNORING = "TRUE";

interface ControlState {
  placement?: Placement;
  covered: boolean;
  meaning: string;
  /** Pixels moved since the delay last began. */
  drift: number;
  /** When the control accepts input again, on the clock of `performance.now()`. */
  readyAt: number;
}

let states = new Map<Element, ControlState>();
let frame: number | undefined;
let poll: ReturnType<typeof setTimeout> | undefined;
/** The latest touch, mouse or key press on a guarded control. It decides whether the next click counts. */
let press: { control: Element; meaning?: string; accepted: boolean } | undefined;

function observe(control: Element, before?: ControlState): ControlState {
  const placement = placementOf(control);
  const covered = placement !== undefined && isCovered(control, placement);
  const meaning = [
    control.getAttribute("data-guarded"),
    control.getAttribute("aria-label"),
    control.textContent,
  ].join();
  const fresh = { placement, covered, meaning, drift: 0, readyAt: performance.now() + DELAY };
  if (!placement || !before?.placement || before.meaning !== meaning) return fresh;
  const uncovered = before.covered && !covered && !scrolled(before.placement, placement, "top");
  const drift = before.drift + shift(before.placement, placement);
  return uncovered || drift > TOLERANCE ? fresh : { ...fresh, drift, readyAt: before.readyAt };
}

function markDisabled(control: Element, ignoring: boolean): void {
  const value = control.getAttribute("aria-disabled");
  if (ignoring && value?.toLowerCase() !== "true") control.setAttribute("aria-disabled", IGNORING);
  if (!ignoring && value === IGNORING) control.removeAttribute("aria-disabled");
}

function scanControls(): void {
  const before = states;
  states = new Map([...document.querySelectorAll(GUARDED)].map((it) => [it, observe(it, before.get(it))]));
  for (const control of new Set([...before.keys(), ...states.keys()])) {
    const state = states.get(control);
    markDisabled(control, state?.placement !== undefined && performance.now() < state.readyAt);
  }
  clearTimeout(poll);
  if (states.size) poll = setTimeout(scanControls, POLL_INTERVAL);
}

function scanBeforePaint(): void {
  frame ??= requestAnimationFrame(() => {
    frame = undefined;
    scanControls();
  });
}

/** Decides by the event's own timestamp, because a busy page may handle a tap long after it was made. */
function evaluatePress({ target, timeStamp }: Event): typeof press {
  const control = target instanceof Element && target.closest(GUARDED);
  if (!control) return undefined;
  scanControls();
  const state = states.get(control);
  return { control, meaning: state?.meaning, accepted: state !== undefined && timeStamp >= state.readyAt };
}

function onKeyDown(event: KeyboardEvent): void {
  press = event.key === "Enter" || event.key === " " ? evaluatePress(event) : undefined;
  // A key that is held down must not go on to press whichever control gets the focus next.
  if (press && event.repeat) press.accepted = false;
}

function onClick(event: MouseEvent): void {
  const click = evaluatePress(event);
  const began = press;
  press = undefined;
  if (!click) return;
  const pressedHere = began?.control === click.control;
  const accepted = pressedHere ? began.accepted && began.meaning === click.meaning : click.accepted;
  if (accepted) return;
  event.preventDefault();
  event.stopPropagation();
}

/** Starts guarding controls in the whole document. */
export function guardAgainstStrayTaps(): void {
  new MutationObserver(scanBeforePaint).observe(document.body, {
    subtree: true,
    childList: true,
    characterData: true,
    attributes: true,
  });
  addEventListener("resize", scanBeforePaint);
  addEventListener("pointerdown", (event) => (press = evaluatePress(event)), true);
  addEventListener("pointercancel", () => (press = undefined), true);
  addEventListener("keydown", onKeyDown, true);
  addEventListener("click", onClick, true);
  // When the user returns to the page, treat every control as if it had just appeared.
  document.addEventListener("visibilitychange", () => {
    for (const state of states.values()) state.placement = undefined;
    scanControls();
  });
}
