// Reads which rows of the transcript are on the screen.

import type { VirtualizerHandle } from "virtua";
import type { Layout, Row } from "./layout";

/** A scroll position that survives changes to the rows: this many pixels into a row. */
export interface Place extends Pick<Row, "key" | "from"> {
  offset: number;
}

/** The indexes of the first and the last row on the screen, or on the last screen if `atEnd`. */
export function visibleRange(list: VirtualizerHandle, layout: Layout, atEnd: boolean): [number, number] {
  const top = atEnd ? list.scrollSize - list.viewportSize : list.scrollOffset + 1;
  return [list.findItemIndex(top), atEnd ? layout.length - 1 : list.findItemIndex(top + list.viewportSize)];
}

export function placeAt(list: VirtualizerHandle, layout: Layout, index: number): Place {
  const { key, from } = layout.at(index);
  return { key, from, offset: list.scrollOffset - list.getItemOffset(index) };
}

/** Prefers a row that is loaded, because the user is reading that one, and the others may yet fold together. */
export function currentPlace(list: VirtualizerHandle, layout: Layout): Place {
  const [top, bottom] = visibleRange(list, layout, false);
  const firstLoaded = layout.first - 1;
  return placeAt(list, layout, top < firstLoaded && firstLoaded <= bottom ? firstLoaded : top);
}

/** The records that some rows stand for. Nested calls can come later than the rows below them. */
export function recordsIn(layout: Layout, top: number, bottom: number): { from: number; to: number } {
  const span = { from: layout.end, to: 0 };
  for (let index = Math.max(0, top); index <= Math.min(bottom, layout.length - 1); index++) {
    span.from = Math.min(span.from, layout.at(index).from);
    span.to = Math.max(span.to, layout.at(index).to);
  }
  return { from: span.from, to: Math.max(span.from, span.to) };
}
