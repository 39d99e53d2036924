// Shows one stream, or the whole log, at the scrubber's position.

import { Activity, ListFilter } from "lucide-react";
import { useState } from "react";
import { useCan } from "../../features/host/hooks";
import { EVERYTHING, href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { IconButton, IconLink } from "../../ui/IconButton";
import { Empty, Problem } from "../../ui/Page";
import { PendingResult } from "../../ui/Split";
import { titleOf } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import { BenchBar } from "../workbench/Workbench";
import { EventList } from "./EventList";
import { PREVIEW_LENGTH, readEvents, type TimelineRoute } from "./events";
import { FilterChips } from "./FilterChips";
import { FilterSheet } from "./FilterSheet";
import { paramsOf, readFilters, writeFilters, type Filters } from "./filters";
import { Panes, type Pane } from "./Panes";
import { EventWindow } from "./eventWindow";
import { Scrubber } from "./Scrubber";
import { useExtent } from "./useExtent";
import { useMoment } from "./useMoment";
import { usePlace } from "./usePlace";

interface Props {
  route: TimelineRoute;
  pane?: Pane;
  onPane: (pane: Pane) => void;
}

export function StreamView({ route, pane, onPane }: Props) {
  const stream = route.stream === EVERYTHING ? undefined : route.stream;
  const unit = stream ? "revision" : "position";
  const filters = readFilters(route.filters);
  const [filtering, setFiltering] = useState(false);
  const { extent, info, error, missing } = useExtent(stream);
  const [wanted, go] = usePlace(route);
  const canInspect = useCan("actor.watch", "admin");

  const [eventWindow] = useState(() => new EventWindow((event) => event[unit]));
  const place = extent && { ...extent, at: Math.max(extent.first, Math.min(wanted ?? Infinity, extent.last)) };
  const around = useLatest(place ?? null, (connection, asked, signal) =>
    eventWindow.around(asked, (from, to, limit) =>
      readEvents(connection, { ...paramsOf(filters), stream, from, to, limit, cut: PREVIEW_LENGTH }, signal),
    ),
  );
  const { current, events = [] } = around.value ?? {};
  const at = around.question?.at;
  const moment = useMoment(current, at, !stream);
  const filter = (next: Filters) =>
    location.assign(href({ page: "timeline", stream: stream ?? EVERYTHING, at: wanted, filters: writeFilters(next) }));

  function body() {
    if (missing) return <Empty title={t("timeline.missing")} hint={t("timeline.missingHint")} />;
    if (!around.value) return <PendingResult error={error ?? around.error} />;
    if (!current) return <Empty title={t("timeline.noMatch")} hint={t("timeline.noMatchHint")} />;
    return (
      <Panes
        event={current}
        moment={moment}
        stream={stream}
        newest={wanted === undefined || at === extent?.last}
        pane={pane}
        onPane={onPane}
        onFilter={(more) => filter({ ...filters, ...more })}
      >
        <EventList
          around={around.value}
          at={at ?? current[unit]}
          whole={!stream}
          onChoose={(event) => go(event[unit])}
          onOpen={() => onPane("details")}
        />
      </Panes>
    );
  }

  return (
    <>
      <BenchBar
        page="timeline"
        title={stream ? titleOf(stream, info?.caption) : t("timeline.whole")}
        hint={stream ?? t("timeline.wholeHint")}
      >
        {stream && canInspect && (
          <IconLink icon={Activity} label={t("inspector.open")} href={href({ page: "inspector", actor: stream })} />
        )}
        <IconButton icon={ListFilter} label={t("filter.title")} onClick={() => setFiltering(true)} />
      </BenchBar>
      <FilterChips filters={filters} onChange={filter} />
      {info?.fault && (
        <div className="split-notice">
          <Problem error={info.fault} />
        </div>
      )}
      {body()}
      {place && (
        <Scrubber
          unit={unit}
          place={place}
          events={events}
          current={current}
          busy={around.stale}
          following={wanted === undefined}
          go={go}
        />
      )}
      {filtering && (
        <FilterSheet
          filters={filters}
          whole={!stream}
          events={events}
          onChange={filter}
          onClose={() => setFiltering(false)}
        />
      )}
    </>
  );
}
