// Shows one actor: its statistics, mailbox, recent messages and state.

import { History } from "lucide-react";
import { useState } from "react";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { duration, number } from "../../core/i18n/format";
import type { ActorInfo } from "../../core/protocol/types";
import { isRefusal } from "../../core/tunnel/failure";
import { IconLink } from "../../ui/IconButton";
import { Empty } from "../../ui/Page";
import { PendingResult } from "../../ui/Split";
import { JsonTree } from "../workbench/JsonTree";
import { shortStream } from "../workbench/names";
import { BenchBar } from "../workbench/Workbench";
import { Flags, nameOf } from "./ActorTree";
import { Charts } from "./Charts";
import { Controls } from "./Controls";
import { Figures, type Figure } from "./Figures";
import { Mailbox, Recent } from "./Messages";
import { useActors } from "./useActors";

export function ActorView({ name }: { name: string }) {
  const [wakes, setWakes] = useState(0);
  const { history, error } = useActors(name, wakes);
  const actor = history?.actors[0];
  const timeline = href({ page: "timeline", stream: name });

  function body() {
    const gone = isRefusal(error, "not_found");
    if (!history && !gone) return <PendingResult error={error} />;
    if (!history || !actor) {
      return (
        <Empty title={t("inspector.away")} hint={t(gone ? "inspector.goneHint" : "inspector.awayHint")}>
          {!gone && (
            <button className="button" onClick={() => setWakes(wakes + 1)}>
              {t("inspector.wake")}
            </button>
          )}
        </Empty>
      );
    }
    return (
      <>
        <div className="actor-page">
          {(["stuck", "saturated"] as const).map(
            (flag) =>
              actor[flag] && (
                <p key={flag} className="problem">
                  {t(`flag.${flag}Hint`)}
                </p>
              ),
          )}
          <Figures figures={figuresOf(actor)} />
          <div className="actor-columns">
            <Mailbox actor={actor} />
            <Charts history={history} />
            <Recent actor={actor} />
            <State actor={actor} />
          </div>
        </div>
        <Controls actor={actor} />
      </>
    );
  }

  return (
    <>
      <BenchBar page="inspector" title={actor ? nameOf(actor) : shortStream(name)} hint={name}>
        {actor && <Flags actor={actor} />}
        <IconLink icon={History} label={t("timeline.open")} href={timeline} />
      </BenchBar>
      {body()}
    </>
  );
}

function figuresOf(actor: ActorInfo): Figure[] {
  const mean = (total: number) => duration(actor.handled && total / actor.handled);
  return [
    [t("inspector.queued"), `${number(actor.depth)} / ${number(actor.capacity)}`, actor.saturated],
    [t("inspector.highWater"), number(actor.high_water)],
    [t("timeline.revision"), number(actor.revision)],
    [t("inspector.handled"), number(actor.handled)],
    [t("inspector.meanWait"), mean(actor.waited_us)],
    [t("inspector.meanRun"), mean(actor.ran_us)],
    [t("inspector.rejected"), number(actor.rejected)],
    [t("inspector.dead"), number(actor.dead_letters), actor.dead_letters > 0],
    [t("inspector.restarts"), number(actor.restarts), actor.restarts > 0],
  ];
}

function State({ actor: { state, parent } }: { actor: ActorInfo }) {
  return (
    <section className="actor-state">
      <h3 className="heading">{t("pane.state")}</h3>
      <div className="card">
        {parent && (
          <a className="line" href={href({ page: "inspector", actor: parent })}>
            {t("inspector.parent", { actor: shortStream(parent) })}
          </a>
        )}
        <JsonTree label={t("pane.state")} value={state} />
      </div>
    </section>
  );
}
