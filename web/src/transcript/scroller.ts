// Where the list is scrolled: it follows the end until a person moves away, and then stays put.

import type { VirtualizerHandle } from "virtua";
import { createStore } from "zustand/vanilla";
import type { ConversationId } from "../protocol/types";
import type { Transcript } from "../sync/transcript";

/** Within this many pixels of a place counts as being there. */
const SLACK = 8;
/** How many conversations keep their place while another is open. */
const MAX_PLACES = 50;

const places = new Map<ConversationId, { order: number; offset: number }>();

export class Scroller {
  readonly atEnd = createStore(() => true);
  private attached?: { element: HTMLElement; list: VirtualizerHandle };
  private last = { top: 0, height: 0 };

  constructor(
    private readonly conversation: ConversationId,
    private readonly transcript: Transcript,
  ) {}

  /** Opens at `order`, else where it was left, else at the end. Returns what detaches it. */
  attach(element: HTMLElement, list: VirtualizerHandle, order?: number): () => void {
    this.attached = { element, list };
    const place = order ? { order, offset: 0 } : places.get(this.conversation);
    if (place) this.toOrder(place.order, place.offset);

    const resizes = new ResizeObserver(() => this.resized());
    for (const box of [element, ...element.children]) resizes.observe(box);
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    const leave = () => element.scrollTop > 0 && this.atEnd.setState(false);
    element.addEventListener("scroll", () => this.scrolled(element), options);
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && leave(), options);
    // What a person unfolds should open downwards from their finger, not run off the top.
    element.addEventListener("click", ({ target }) => isFolded(target) && leave(), options);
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
      const above = offset > SLACK ? order : order - 1;
      return this.toOrder(entries[above - first]?.record.turn ?? above);
    }
    const prompt = entries.find(({ record }) => record.order > order && record.turn === record.order);
    const last = first + entries.length - 1;
    if (prompt || last < end) this.toOrder(prompt?.record.order ?? last);
    else this.toEnd();
  }

  /** Tells the transcript what is on screen, and remembers the place. */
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

  private toOrder(wanted: number, offset = 0): void {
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
    this.last = { top: element.scrollTop, height: element.scrollHeight };
  }

  /** The list scrolls by itself too, but only to make up for a row that has changed its height. */
  private scrolled({ scrollTop: top, scrollHeight: height, clientHeight }: HTMLElement): void {
    const rose = this.last.top - top > Math.max(0, this.last.height - height);
    if (height - top - clientHeight > SLACK) {
      if (rose) this.atEnd.setState(false);
    } else if (!rose) {
      this.atEnd.setState(true);
    }
    this.last = { top, height };
    this.report();
  }
}

function topOf(list: VirtualizerHandle) {
  const index = list.findItemIndex(list.scrollOffset + 1);
  return { order: index + 1, offset: list.scrollOffset - list.getItemOffset(index) };
}

const isFolded = (target: EventTarget | null) => target instanceof Element && target.closest(".fold, .rest") !== null;
