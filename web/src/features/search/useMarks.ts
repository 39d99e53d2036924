// Marks a query's words in the record that a search led to. It uses CSS highlights, which leave React's DOM alone.

import { useEffect, useEffectEvent, type RefObject } from "react";
import { MAX_HELD, missing, type Entry } from "../../core/sync/entry";
import type { Transcript } from "../../core/sync/transcript";
import { findWords, markdownHasWords, wordsOf } from "./words";
import "./search.css";

const HIGHLIGHT = "search";
const FOUND = '.record[data-found="true"]';

/**
 * Watches `list`, since the record is mounted only while it is near the view. `reveal` is called once, with the
 * distance in pixels to scroll into the record so that the longest word shows.
 */
export function useMarks(
  list: RefObject<HTMLElement | null>,
  query: string | undefined,
  reveal: (offset: number) => void,
) {
  const onReveal = useEffectEvent(reveal);
  useEffect(() => {
    const element = list.current;
    if (!element || !query) return;
    const words = wordsOf(query);
    // Older browsers lack highlights, and only tint the whole record.
    const highlights = "highlights" in CSS ? CSS.highlights : undefined;
    let marked: Element | null = null;
    let revealed = false;
    let frame = 0;
    const mark = (changes: MutationRecord[]) => {
      const record = element.querySelector(FOUND);
      if (record === marked && !changes.some(({ target }) => record?.contains(target))) return;
      marked = record;
      const ranges = record ? rangesIn(record, words) : [];
      highlights?.set(HIGHLIGHT, new Highlight(...ranges.flat()));
      const first = ranges[0]?.[0];
      if (!record || !first || revealed) return;
      const show = () => {
        revealed = true;
        onReveal(offsetToShow(first, record, element));
      };
      // The list measures the record during the next frame. A scroll before that would overshoot it.
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => (frame = requestAnimationFrame(show)));
    };
    const observer = new MutationObserver(mark);
    observer.observe(element, { childList: true, characterData: true, subtree: true });
    mark([]);
    return () => {
      observer.disconnect();
      cancelAnimationFrame(frame);
      highlights?.delete(HIGHLIGHT);
    };
  }, [list, query]);
}

/** Loads more of a truncated record until it has the query's words, or is as long as the page can hold. */
export function useTextUpToMatch(transcript: Transcript, entry: Entry | undefined, query: string | undefined) {
  useEffect(() => {
    if (!entry || !query) return;
    const { record, held } = entry;
    const part = (["input", "text"] as const).find((it) => missing(entry, it) > 0 && held[it] < MAX_HELD);
    const heading = record.kind === "tool" ? `${record.title}\n${record.input}` : "";
    if (!part || markdownHasWords(`${heading}\n${record.text}`, wordsOf(query))) return;
    // After a failure, the record's own button still loads the rest and shows the reason.
    transcript.fetchMoreText(record.order, part).catch(() => undefined);
  }, [transcript, entry, query]);
}

/** One list of ranges for each word. A word may span several text nodes. */
function rangesIn(record: Element, words: string[]): Range[][] {
  const nodes: { node: Node; start: number }[] = [];
  let text = "";
  const walker = document.createTreeWalker(record, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    nodes.push({ node, start: text.length });
    text += node.nodeValue ?? "";
  }
  return findWords(text, words).map((spans) =>
    spans.map(([start, end]) => {
      const range = new Range();
      const first = nodes.findLast((it) => it.start <= start);
      const last = nodes.findLast((it) => it.start < end);
      if (first) range.setStart(first.node, start - first.start);
      if (last) range.setEnd(last.node, end - last.start);
      return range;
    }),
  );
}

/** First scrolls any box within the record, such as a tool's output, to the range. */
function offsetToShow(range: Range, record: Element, list: HTMLElement): number {
  for (let box = range.startContainer.parentElement; box && box !== record; box = box.parentElement) {
    const { top, left, right } = range.getBoundingClientRect();
    const frame = box.getBoundingClientRect();
    box.scrollTop += top - frame.top - box.clientHeight / 3;
    if (right > frame.right) box.scrollLeft += left - frame.left - box.clientWidth / 3;
  }
  const depth = range.getBoundingClientRect().top - record.getBoundingClientRect().top;
  return depth > list.clientHeight / 2 ? depth - list.clientHeight / 3 : 0;
}
