// The Timeline's panes for one moment in the log. They are columns on a wide screen, and otherwise tabs.

import { lazy, Suspense, type ReactNode } from "react";
import { t } from "../../core/i18n";
import type { LoggedEvent } from "../../core/protocol/types";
import { PendingResult } from "../../ui/Split";
import { Tabs } from "../../ui/Tabs";
import { useWider } from "../../ui/useWider";
import { kindOf } from "../workbench/names";
import { Chain } from "./Chain";
import { Details } from "./Details";
import type { Filters } from "./filters";
import { PastState } from "./PastState";
import { PastTranscript } from "./PastTranscript";
import type { Moment } from "./useMoment";

const Playback = lazy(() => import("./Playback"));

export type Pane = "events" | "state" | "transcript" | "output" | "details" | "cause";

interface Props {
  /** The event that is marked in the list. */
  event: LoggedEvent;
  /** The event's stream and its revision at the scrubber's position, once that is known. */
  moment?: Moment;
  /** The stream being viewed. It is missing for the whole log. */
  stream?: string;
  /** Whether the scrubber is at the latest event. */
  newest: boolean;
  pane?: Pane;
  onPane: (pane: Pane) => void;
  onFilter: (filters: Filters) => void;
  /** The list of events. */
  children: ReactNode;
}

export function Panes({ event, moment, stream, newest, pane, onPane, onFilter, children }: Props) {
  const kind = kindOf(event.stream);
  const two = useWider(1040);
  const three = useWider(1340) && kind === "conversation" && stream !== undefined;
  const offered: (Pane | false)[] = [
    !two && "events",
    kind === "terminal" && stream !== undefined && "output",
    "state",
    kind === "conversation" && !three && "transcript",
    "details",
    "cause",
  ];
  const tabs = offered.filter((it) => it !== false);
  const chosen = tabs.find((it) => it === pane) ?? tabs[0] ?? "state";
  const waiting = <PendingResult error={undefined} />;
  const content = {
    events: children,
    state: moment ? <PastState key={moment.stream} moment={moment} /> : waiting,
    transcript: moment ? <PastTranscript key={moment.stream} moment={moment} /> : waiting,
    output: moment ? <Playback moment={moment} newest={newest} /> : waiting,
    details: <Details event={event} onFilter={onFilter} />,
    cause: <Chain key={event.position} event={event} />,
  };
  const column = (name: Pane) => (
    <section className="pane" aria-label={t(`pane.${name}`)}>
      <h3 className="pane-bar">{t(`pane.${name}`)}</h3>
      {content[name]}
    </section>
  );
  return (
    <div className="moment">
      {two && column("events")}
      <div className="pane">
        <Tabs
          label={t("pane.title")}
          className="tab-strip pane-bar"
          tabs={tabs.map((id) => ({ id, content: t(`pane.${id}`) }))}
          chosen={chosen}
          onChoose={onPane}
        />
        <div className="pane" role="tabpanel" aria-label={t(`pane.${chosen}`)}>
          <Suspense fallback={waiting}>{content[chosen]}</Suspense>
        </div>
      </div>
      {three && column("transcript")}
    </div>
  );
}
