// The transcript's virtual list, and the bar under it.

import { useEffect, useLayoutEffect, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { t } from "../../core/i18n";
import type { Step, Summary } from "../../core/protocol/types";
import type { Reading } from "../../core/sync/reading";
import type { Transcript, TranscriptView } from "../../core/sync/transcript";
import { isWorking } from "../list/status";
import { useMarks, useTextUpToMatch } from "../search/useMarks";
import { useTranscriptScope } from "./context";
import { Jumps } from "./Jumps";
import { Layout } from "./layout";
import { ESTIMATED_ROW_HEIGHT, ListRow } from "./ListRow";
import { PinnedPlan } from "./Plan";
import { Scroller } from "./scroller";
import { usePosition } from "./usePosition";

interface Props {
  transcript: Transcript;
  view: TranscriptView;
  reading: Reading;
  summary?: Summary;
  plan?: Step[];
  order?: number;
  /** The search whose words are marked in the record at `order`. */
  query?: string;
  sent: number;
}

export function RecordList({ transcript, view, reading, summary, plan, order, query, sent }: Props) {
  const folds = useStore(useTranscriptScope().folds);
  const unread = useStore(reading.state, (state) => state.unread);
  const live = summary && isWorking(summary);
  const layout = useMemo(
    () => new Layout(view, { folds, found: order, unread, live }),
    [view, folds, order, unread, live],
  );
  const element = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const [scroller] = useState(() => new Scroller(transcript, layout));
  const shift = useMemo(() => scroller.shiftsTo(layout), [scroller, layout]);
  const rows = useMemo(() => ({ length: layout.length }), [layout.length]);

  useLayoutEffect(() => {
    if (element.current && list.current) return scroller.attach(element.current, list.current);
  }, [scroller]);
  useLayoutEffect(() => scroller.update(layout, shift), [scroller, layout, shift]);
  usePosition({ scroller, reading, summary, order, layout });
  const sentBefore = useRef(sent);
  useEffect(() => {
    if (sent !== sentBefore.current) scroller.toLatest();
  }, [scroller, sent]);
  useTextUpToMatch(transcript, order ? view.entries[order - view.first] : undefined, query);
  useMarks(element, query, (offset) => order && scroller.toOrder(order, offset));

  /** The browser's own smooth scroll would stop short when records load and fold on the way. */
  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget || !["Home", "End"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Home") scroller.toOrder(1);
    else scroller.toLatest();
  }

  return (
    <>
      <div
        className="records"
        ref={element}
        role="group"
        aria-label={t("transcript.title")}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <Virtualizer
          ref={list}
          data={rows}
          shift={shift}
          itemSize={ESTIMATED_ROW_HEIGHT}
          bufferSize={500}
          // The list can unmount a very tall row for a frame as it grows, which would render it again from
          // scratch. The line that ends its turn may follow it.
          keepMounted={[layout.length - 2, layout.length - 1].filter((index) => index >= 0)}
          onScroll={() => scroller.report()}
        >
          {(_, index) => {
            const row = layout.at(index);
            return <ListRow key={row.key} row={row} found={order} isNextToLoad={index + 2 === view.first} />;
          }}
        </Virtualizer>
      </div>
      <div className="transcript-bar">
        {plan?.length ? <PinnedPlan steps={plan} /> : null}
        <Jumps scroller={scroller} />
      </div>
    </>
  );
}
