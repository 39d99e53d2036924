// The transcript's virtual list. Every record has a row, loaded or not, so loading a page never shifts other
// rows' indexes.

import { ArrowDownToLine, ChevronDown, ChevronUp } from "lucide-react";
import { useEffect, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Transcript, TranscriptView } from "../../core/sync/transcript";
import { useMarks, useTextUpToMatch } from "../search/useMarks";
import { IconButton } from "../../ui/IconButton";
import { useTranscriptScope } from "./context";
import { RecordRow } from "./RecordRow";
import { Scroller } from "./scroller";

/** The height of a row that has not been measured, and of one that has not been loaded. */
const ESTIMATED_ROW_HEIGHT = 64;

interface Props {
  transcript: Transcript;
  view: TranscriptView;
  order?: number;
  /** The search whose words are marked in the record at `order`. */
  query?: string;
  sent: number;
}

export function RecordList({ transcript, view, order, query, sent }: Props) {
  const { conversation } = useTranscriptScope();
  const element = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const [scroller] = useState(() => new Scroller(conversation, transcript));
  const atEnd = useStore(scroller.atEnd);
  const online = useOnline();
  const rows = useMemo(() => ({ length: view.end }), [view.end]);

  const sentBefore = useRef(sent);
  useEffect(() => {
    if (sent !== sentBefore.current) scroller.toEnd();
  }, [scroller, sent]);
  useEffect(() => {
    if (element.current && list.current) return scroller.attach(element.current, list.current, order);
  }, [scroller, element, list, order]);
  useTextUpToMatch(transcript, order ? view.entries[order - view.first] : undefined, query);
  useMarks(element, query, (offset) => order && scroller.toOrder(order, offset));

  function onKeyDown(event: KeyboardEvent) {
    if (!event.altKey || !["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    scroller.toTurn(event.key === "ArrowUp" ? "previous" : "next");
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
          itemSize={ESTIMATED_ROW_HEIGHT}
          bufferSize={500}
          // The list can unmount a very tall row for a frame as it grows, which would render it again from
          // scratch.
          keepMounted={[view.end - 1]}
          onScroll={() => scroller.report()}
        >
          {(_, index) => {
            const entry = view.entries[index + 1 - view.first];
            if (entry) return <RecordRow key={index} entry={entry} found={index + 1 === order} />;
            return (
              <div key={index} className="record unloaded" style={{ height: ESTIMATED_ROW_HEIGHT }}>
                {!online && index + 2 === view.first ? <p className="soft">{t("transcript.uncached")}</p> : <i />}
              </div>
            );
          }}
        </Virtualizer>
      </div>
      <div className="jumps" data-at-end={atEnd}>
        <IconButton icon={ChevronUp} label={t("transcript.previous")} onClick={() => scroller.toTurn("previous")} />
        <IconButton icon={ChevronDown} label={t("transcript.next")} onClick={() => scroller.toTurn("next")} />
        <IconButton icon={ArrowDownToLine} label={t("transcript.latest")} onClick={() => scroller.toEnd()} />
      </div>
    </>
  );
}
