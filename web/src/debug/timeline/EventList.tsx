// Lists the events around the scrubber's position. Later events are dimmed.

import { ChevronRight } from "lucide-react";
import { memo, useLayoutEffect, useRef, type KeyboardEvent, type MouseEvent } from "react";
import { t } from "../../core/i18n";
import { preciseTime } from "../../core/i18n/format";
import type { LoggedEvent } from "../../core/protocol/types";
import { shortStream } from "../workbench/names";
import { summarise } from "./events";
import type { Around } from "./eventWindow";

const STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1 };
/** Pixels of the neighbouring events that stay in view. */
const CONTEXT = 96;

interface Props {
  around: Around;
  /** The scrubber's position. With a filter on, it may be between two listed events. */
  at: number;
  whole: boolean;
  onChoose: (event: LoggedEvent) => void;
  /** Called when the current event is clicked again. */
  onOpen: () => void;
}

export function EventList({ around: { events, current, earlier, later }, at, whole, onChoose, onOpen }: Props) {
  const list = useRef<HTMLDivElement>(null);
  const index = current ? events.indexOf(current) : 0;
  const placeOf = (event: LoggedEvent) => (whole ? event.position : event.revision);

  // Rows are added and removed above the current one, so adjust the scroll to keep it from jumping.
  const seen = useRef({ scrollTop: 0, tops: new Map<string | undefined, number>(), current });
  useLayoutEffect(() => {
    const element = list.current;
    const row = element?.querySelector<HTMLElement>("[aria-current=true]");
    if (!element || !row) return;
    const { scrollTop, tops, current: was } = seen.current;
    let top = scrollTop + row.offsetTop - (tops.get(row.dataset.position) ?? row.offsetTop);
    if (was !== current || !tops.size) {
      top = Math.min(
        Math.max(top, row.offsetTop + row.offsetHeight + CONTEXT - element.clientHeight),
        row.offsetTop - CONTEXT,
      );
      if (element.contains(document.activeElement)) row.focus({ preventScroll: true });
    }
    if (top !== scrollTop) element.scrollTop = top;
    const rows = [...element.querySelectorAll<HTMLElement>(".event")];
    seen.current = {
      scrollTop: element.scrollTop,
      tops: new Map(rows.map((it) => [it.dataset.position, it.offsetTop])),
      current,
    };
  }, [events, current]);

  function step(event: KeyboardEvent) {
    const next = event.key in STEPS && events[index + (STEPS[event.key] ?? 0)];
    if (!next) return;
    event.preventDefault();
    onChoose(next);
  }
  function choose({ target }: MouseEvent) {
    const position = Number((target as Element).closest<HTMLElement>(".event")?.dataset.position);
    const event = events.find((it) => it.position === position);
    if (event && placeOf(event) === at) onOpen();
    else if (event) onChoose(event);
  }
  const edge = (label: string, event?: LoggedEvent) => (
    <button className="button small quiet" onClick={() => event && onChoose(event)}>
      {label}
    </button>
  );

  return (
    <div
      ref={list}
      className="events"
      role="group"
      aria-label={t("pane.events")}
      onKeyDown={step}
      onClick={choose}
      onScroll={({ currentTarget }) => (seen.current.scrollTop = currentTarget.scrollTop)}
    >
      {earlier && edge(t("timeline.earlier"), events[0])}
      {events.map((event) => (
        <Row key={event.position} event={event} whole={whole} current={event === current} ahead={placeOf(event) > at} />
      ))}
      {later && edge(t("timeline.later"), events.at(-1))}
    </div>
  );
}

interface RowProps {
  event: LoggedEvent;
  whole: boolean;
  current: boolean;
  ahead: boolean;
}

const Row = memo(function Row({ event, whole, current, ahead }: RowProps) {
  return (
    <button
      className="event"
      data-position={event.position}
      data-ahead={ahead}
      aria-current={current}
      tabIndex={current ? 0 : -1}
    >
      <EventLine event={event} whole={whole} />
      <ChevronRight />
    </button>
  );
});

export function EventLine({ event, whole }: { event: LoggedEvent; whole: boolean }) {
  return (
    <>
      <span className="event-number">{whole ? event.position : event.revision}</span>
      <strong className="clip">{event.type}</strong>
      <time>{preciseTime(event.time)}</time>
      <span className="event-summary clip">
        {whole && <b>{shortStream(event.stream)} </b>}
        {summarise(event)}
      </span>
    </>
  );
}
