// Controls the transcript's scroll position. It follows the end until the user scrolls away.

import type { VirtualizerHandle } from "virtua";
import { createStore } from "zustand/vanilla";
import type { ConversationId } from "../../core/protocol/types";
import type { Transcript } from "../../core/sync/transcript";

/** The tolerance, in pixels, when comparing scroll positions. */
const TOLERANCE = 8;
/** How many conversations have their scroll position remembered. */
const MAX_PLACES = 50;

/** A scroll within this many milliseconds of touch, wheel or key input is attributed to the user. */
const INPUT_WINDOW = 300;
const SETTLING_FRAMES = 4;

const places = new Map<ConversationId, { order: number; offset: number }>();

export class Scroller {
  readonly atEnd = createStore(() => true);
  private attached?: { element: HTMLElement; list: VirtualizerHandle };
  private lastTop = 0;
  private lastSize = "";
  private lastInput = -Infinity;
  private lastLeft = -Infinity;
  /** The frames left until the list has finished compensating for rows that changed height. */
  private settling = 0;

  constructor(
    private readonly conversation: ConversationId,
    private readonly transcript: Transcript,
  ) {}

  /**
   * Scrolls to `order`, or else to the remembered position, or else to the end. Returns a function that
   * detaches.
   */
  attach(element: HTMLElement, list: VirtualizerHandle, order?: number): () => void {
    this.attached = { element, list };
    const place = order ? { order, offset: 0 } : places.get(this.conversation);
    if (place) this.toOrder(place.order, place.offset);

    const resizes = new ResizeObserver(() => this.resized());
    for (const box of [element, ...element.children]) resizes.observe(box);
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    const leave = () => element.scrollTop > 0 && this.leave();
    element.addEventListener("scroll", () => this.scrolled(element), options);
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && leave(), options);
    element.addEventListener("keydown", ({ key }) => ["ArrowUp", "PageUp", "Home"].includes(key) && leave(), options);
    for (const input of ["touchmove", "pointerdown"]) {
      element.addEventListener(input, () => (this.lastInput = performance.now()), options);
    }
    // Stop following the end when the user expands a record, so that it stays under their finger.
    element.addEventListener("click", ({ target }) => isExpander(target) && leave(), options);
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }

  toEnd(): void {
    this.atEnd.setState(true);
    this.resized();
  }

  toTurn(direction: "previous" | "next"): void {
    if (!this.attached) return;
    const { order, offset } = topOf(this.attached.list);
    const { first, entries, end } = this.transcript.view.getState();
    if (direction === "previous") {
      const above = offset > TOLERANCE ? order : order - 1;
      return this.toOrder(entries[above - first]?.record.turn ?? above);
    }
    const prompt = entries.find(({ record }) => record.order > order && record.turn === record.order);
    const last = first + entries.length - 1;
    if (prompt || last < end) this.toOrder(prompt?.record.order ?? last);
    else this.toEnd();
  }

  /** Reports the visible range to the transcript, and remembers the position. */
  report(): void {
    if (!this.attached) return;
    const { list } = this.attached;
    const place = topOf(list);
    places.delete(this.conversation);
    if (this.atEnd.getState()) return this.transcript.show("end");
    this.transcript.show({ from: place.order, to: list.findItemIndex(list.scrollOffset + list.viewportSize) + 1 });
    places.set(this.conversation, place);
    for (const oldest of [...places.keys()].slice(0, -MAX_PLACES)) places.delete(oldest);
  }

  private leave(): void {
    this.lastLeft = performance.now();
    this.atEnd.setState(false);
  }

  toOrder(wanted: number, offset = 0): void {
    const order = Math.max(1, Math.min(wanted, this.transcript.view.getState().end));
    this.atEnd.setState(false);
    this.transcript.show({ from: order, to: order });
    this.attached?.list.scrollToIndex(order - 1, { align: "start", offset });
  }

  private resized(): void {
    if (!this.attached) return;
    const { element } = this.attached;
    if (this.atEnd.getState()) element.scrollTop = element.scrollHeight;
    else if (element.scrollHeight <= element.clientHeight) this.atEnd.setState(true);
    this.lastTop = element.scrollTop;
    this.lastSize = sizeOf(element);
    const countDown = () => --this.settling > 0 && requestAnimationFrame(countDown);
    if (this.settling === 0) requestAnimationFrame(countDown);
    this.settling = SETTLING_FRAMES;
  }

  /** The list also scrolls by itself, which must not be mistaken for the user leaving the end. */
  private scrolled(element: HTMLElement): void {
    const { scrollTop, scrollHeight, clientHeight } = element;
    const movedUp = scrollTop < this.lastTop;
    const away = scrollHeight - scrollTop - clientHeight > TOLERANCE;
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

function topOf(list: VirtualizerHandle) {
  const index = list.findItemIndex(list.scrollOffset + 1);
  return { order: index + 1, offset: list.scrollOffset - list.getItemOffset(index) };
}

const isExpander = (target: EventTarget | null) =>
  target instanceof Element && target.closest(".fold, .rest, .record-menu") !== null;
