// Shows the causal chain of a command: its events and all that followed from them, across streams.

import { CornerLeftUp } from "lucide-react";
import { useState } from "react";
import { EVERYTHING, href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import type { CommandId, LoggedEvent } from "../../core/protocol/types";
import { PendingResult } from "../../ui/Split";
import { useDeviceName } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import { EventLine } from "./EventList";
import { PREVIEW_LENGTH, hrefOf, readEvents } from "./events";
import { writeFilters } from "./filters";

/** For a longer chain, a link opens the whole log filtered by this cause. */
const MAX_EVENTS = 200;
const MAX_INDENT = 4;

/** Returns each event's depth: the number of commands between it and the first. */
function depths(events: LoggedEvent[]): number[] {
  const known = new Map<CommandId | null, number>();
  return events.map(({ command, origin }) => {
    const depth = (command ? known.get(command) : undefined) ?? (known.get(origin) ?? -1) + 1;
    if (command) known.set(command, depth);
    return depth;
  });
}

export function Chain({ event }: { event: LoggedEvent }) {
  const [cause, setCause] = useState(event.command ?? event.origin);
  const { value, error, stale } = useLatest(
    cause ? { cause, limit: MAX_EVENTS + 1, cut: PREVIEW_LENGTH } : null,
    readEvents,
  );
  const nameOf = useDeviceName();
  if (!cause) return <p className="split-note">{t("chain.none")}</p>;
  if (!value || stale) return <PendingResult error={!stale && error} />;

  const events = value.slice(0, MAX_EVENTS);
  const [root = event] = events;
  const above = root.command === cause && root.origin;
  const indents = depths(events);
  const streams = t("chain.streams", { count: new Set(events.map(({ stream }) => stream)).size });
  return (
    <>
      <div className="pane-tools">
        <p className="grow">
          {[nameOf(root.device), t("timeline.count", { count: events.length }), streams].join(" · ")}
        </p>
        {above && (
          <button className="button small" onClick={() => setCause(above)}>
            <CornerLeftUp />
            {t("chain.up")}
          </button>
        )}
      </div>
      <div className="events" role="group" aria-label={t("chain.title")}>
        {events.map((link, index) => (
          <a
            key={link.position}
            className="event"
            href={hrefOf(link)}
            style={{ marginLeft: Math.min(indents[index] ?? 0, MAX_INDENT) * 14 }}
            data-follows={Boolean(indents[index])}
            aria-current={link.position === event.position}
          >
            <EventLine event={link} whole />
          </a>
        ))}
        <a
          className="button small quiet"
          href={href({ page: "timeline", stream: EVERYTHING, at: event.position, filters: writeFilters({ cause }) })}
        >
          {t(value.length > MAX_EVENTS ? "chain.rest" : "chain.scrub")}
        </a>
      </div>
    </>
  );
}
