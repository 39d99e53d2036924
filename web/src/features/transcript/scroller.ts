// Controls the transcript's scroll position. It follows the end until the user scrolls away.

import type { VirtualizerHandle } from "virtua";
import { createStore } from "zustand/vanilla";
import type { Transcript } from "../../core/sync/transcript";
import { recordKey, UNREAD_KEY, type Layout } from "./layout";
import { findPrompt, type Direction } from "./prompts";
import { currentPlace, placeAt, recordsIn, visibleRange, type Place } from "./viewport";

/** The tolerance, in pixels, when comparing scroll positions. */
const TOLERANCE = 8;
/** A scroll within this many milliseconds of touch, wheel or key input is attributed to the user. */
const INPUT_WINDOW = 300;
const SETTLING_FRAMES = 4;
/** A jump is repeated for this many frames after its row has loaded, while the rows around it are measured. */
const JUMP_FRAMES = 8;
/** Records are loaded for this many rows beyond the screen, since one row may stand for a whole page. */
const ROWS_AHEAD = 4;
/** The pixels of what was already read that show above the marker for unread records. */
const CONTEXT = 72;

interface Jump {
  to: Place;
  frames: number;
}

export class Scroller {
  readonly atEnd = createStore(() => true);
  readonly overflows = createStore(() => false);
  /** The order of the last record on the screen, or 0 during a jump. */
  readonly reached = createStore(() => 0);
  /** Where the user is, unless that is the end. */
  place?: Place;
  /** Whether the user, or a link, has chosen the position since the conversation came into view. */
  private steered = false;
  private attached?: { element: HTMLElement; list: VirtualizerHandle };
  private jump?: Jump;
  /** Finishes a move once more records have loaded. */
  private pending?: () => void;
  private lastTop = 0;
  private lastSize = "";
  private lastInput = -Infinity;
  private lastLeft = -Infinity;
  /** The frames left until the list has finished compensating for rows that changed height. */
  private settling = 0;

  constructor(
    private readonly transcript: Transcript,
    private layout: Layout,
  ) {}

  /** Returns a function that detaches. */
  attach(element: HTMLElement, list: VirtualizerHandle): () => void {
    this.attached = { element, list };
    const resizes = new ResizeObserver(() => this.resized());
    for (const box of [element, ...element.children]) resizes.observe(box);
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    const leave = () => element.scrollTop > 0 && this.leave();
    element.addEventListener("scroll", () => this.scrolled(element), options);
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && leave(), options);
    element.addEventListener(
      "keydown",
      (it) => ["ArrowUp", "PageUp"].includes(it.key) && !it.altKey && leave(),
      options,
    );
    for (const input of ["touchmove", "pointerdown"]) {
      element.addEventListener(input, () => (this.lastInput = performance.now()), options);
    }
    for (const input of ["touchmove", "pointerdown", "wheel"])
      element.addEventListener(input, () => this.steer(), options);
    element.addEventListener("keydown", ({ altKey }) => altKey || this.steer(), options);
    // Stop following the end when the user expands a record, so that it stays under their finger.
    element.addEventListener("click", ({ target }) => isIn(target, ".fold, .rest") && this.leave(), options);
    element.addEventListener("click", ({ target }) => isIn(target, ".record-menu") && leave(), options);
    return () => {
      resizes.disconnect();
      listening.abort();
      this.attached = this.jump = undefined;
    };
  }

  /** Whether the next layout differs only above the screen, so that the list can keep its place from the end. */
  shiftsTo(next: Layout): boolean {
    const { layout, place = layout.at(layout.length - 1) } = this;
    const fromEnd = (rows: Layout) => rows.length - rows.indexOf(place);
    return next.first !== layout.first && fromEnd(next) === fromEnd(layout);
  }

  /** Keeps the user's place once the list has drawn new rows. */
  update(layout: Layout, shifted: boolean): void {
    const { layout: before, place, pending } = this;
    this.layout = layout;
    this.pending = undefined;
    if (this.jump) this.toPlace(this.jump.to, this.jump.frames);
    else if (place && !shifted && layout.indexOf(place) !== before.indexOf(place)) this.scrollTo(place);
    pending?.();
    if (this.atEnd.getState()) this.report();
    this.settle();
  }

  /** While the page is out of view, a user who was following the end gives up the choice of position. */
  releaseIfAtEnd(): void {
    this.steered = !this.atEnd.getState();
  }

  toLatest(): void {
    this.steer();
    this.toEnd();
  }

  toRemembered(place: Place): void {
    this.steer();
    this.toPlace(place);
  }

  private toEnd(): void {
    this.jump = this.pending = this.place = undefined;
    this.atEnd.setState(true);
    this.resized();
  }

  toOrder(order: number, offset = 0): void {
    this.steer();
    if (order > this.layout.end) this.pending = () => this.toOrder(order, offset);
    const from = Math.max(1, Math.min(order, this.layout.end));
    this.toPlace({ key: recordKey(from), from, offset });
  }

  /** Goes to the marker before the record `from`, or to the end if nothing is unread. */
  toUnread(from: number | undefined): void {
    if (this.steered) return;
    if (from && from <= this.layout.end) return this.toPlace({ key: UNREAD_KEY, from, offset: -CONTEXT });
    this.toEnd();
    if (from) this.pending = () => this.toUnread(from);
  }

  toPrompt(direction: Direction): void {
    if (!this.attached) return;
    const { list } = this.attached;
    const top = this.jump?.to ?? placeAt(list, this.layout, visibleRange(list, this.layout, false)[0]);
    const isAtItsStart = top.offset <= TOLERANCE && !top.key.startsWith("ending");
    this.seekPrompt(direction, direction === "previous" && isAtItsStart ? top.from - 1 : top.from);
  }

  private toPlace(to: Place, frames = JUMP_FRAMES): void {
    const jump = (this.jump = { to, frames });
    this.place = to;
    this.reached.setState(0);
    this.atEnd.setState(false);
    this.transcript.show({ from: to.from, to: to.from });
    this.scrollTo(to);
    requestAnimationFrame(() => this.continueJump(jump));
  }

  /** Tells the transcript which records to load, and notes the position. */
  report(): void {
    if (!this.attached || this.jump) return;
    const { layout } = this;
    const atEnd = this.atEnd.getState();
    const [top, bottom] = visibleRange(this.attached.list, layout, atEnd);
    const { from, to } = recordsIn(layout, top - ROWS_AHEAD, bottom + ROWS_AHEAD);
    this.transcript.show({ from, to: atEnd ? Infinity : to });
    this.place = atEnd ? undefined : currentPlace(this.attached.list, layout);
    const last = atEnd ? layout.end : layout.at(bottom).to;
    if (layout.has(last)) this.reached.setState(last);
  }

  private seekPrompt(direction: Direction, from: number): void {
    const { order, isFinal } = findPrompt(this.transcript.view.getState(), direction, from);
    if (order === "end") return this.toLatest();
    this.toOrder(order);
    if (!isFinal) this.pending = () => this.seekPrompt(direction, order);
  }

  private continueJump(jump: Jump): void {
    const { layout, attached } = this;
    // A jump to a record that is not loaded goes on with the next layout.
    if (jump !== this.jump || !attached || !layout.has(jump.to.from)) return;
    this.scrollTo(jump.to);
    if (--jump.frames > 0) return void requestAnimationFrame(() => this.continueJump(jump));
    this.jump = undefined;
    if (!isAway(attached.element) && layout.last === layout.end) this.atEnd.setState(true);
    this.report();
  }

  private scrollTo(place: Place): void {
    if (!this.attached) return;
    const { element, list } = this.attached;
    element.scrollTop = list.getItemOffset(this.layout.indexOf(place)) + place.offset;
    this.lastTop = element.scrollTop;
  }

  private steer(): void {
    this.steered = true;
    this.jump = this.pending = undefined;
  }

  private leave(): void {
    this.lastLeft = performance.now();
    this.atEnd.setState(false);
  }

  private resized(): void {
    if (!this.attached) return;
    const { element } = this.attached;
    if (this.jump) this.scrollTo(this.jump.to);
    else if (this.atEnd.getState()) element.scrollTop = element.scrollHeight;
    else if (element.scrollHeight <= element.clientHeight) this.atEnd.setState(true);
    this.lastTop = element.scrollTop;
    this.lastSize = sizeOf(element);
    this.overflows.setState(element.scrollHeight > element.clientHeight);
    this.settle();
  }

  /** Rows that fold bring others onto the screen without a scroll, so this ends with a report. */
  private settle(): void {
    const countDown = () => (--this.settling > 0 ? requestAnimationFrame(countDown) : this.report());
    if (this.settling === 0) requestAnimationFrame(countDown);
    this.settling = SETTLING_FRAMES;
  }

  /** The list also scrolls by itself, which must not be mistaken for the user leaving the end. */
  private scrolled(element: HTMLElement): void {
    if (this.jump) return;
    const { scrollTop, scrollHeight } = element;
    const movedUp = scrollTop < this.lastTop;
    const away = isAway(element);
    // When a card below closes, the browser scrolls the taller list up, and fires `scroll` before the resize.
    const steady = this.settling === 0 && sizeOf(element) === this.lastSize;
    const byUser = steady || performance.now() - this.lastInput < INPUT_WINDOW;
    const returned = scrollTop > this.lastTop && performance.now() - this.lastLeft > INPUT_WINDOW;
    if (!away && returned) this.atEnd.setState(true);
    else if (away && movedUp && byUser) this.atEnd.setState(false);
    else if (away && this.atEnd.getState()) element.scrollTop = scrollHeight;
    this.lastTop = element.scrollTop;
    this.report();
  }
}

const sizeOf = ({ clientHeight, scrollHeight }: HTMLElement) => `${clientHeight} of ${scrollHeight}`;

const isAway = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) =>
  scrollHeight - scrollTop - clientHeight > TOLERANCE;

const isIn = (target: EventTarget | null, selector: string) => target instanceof Element && target.closest(selector);
