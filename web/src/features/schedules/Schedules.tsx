// The Schedules page: each schedule with its next and latest runs.

import { ChevronRight, Pause, Play, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import { href, replaceRoute } from "../../core/navigation/route";
import type { ScheduledRun, ScheduleInfo } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { Empty, Page, Problem } from "../../ui/Page";
import { Confirm } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { can, useHostViews } from "../host/allHosts";
import { useCan, useChange, useFeed, useNames, useOnline, useOverview } from "../host/hooks";
import { MachinePicker } from "../host/MachinePicker";
import { Quoted } from "../queue/Preview";
import { NextRuns } from "./NextRuns";
import { describeCron, inZone } from "./presets";
import "./schedules.css";

/** How many runs a schedule shows before the rest are folded away. */
const SHOWN_RUNS = 2;

export default function Schedules() {
  const { value: schedules, error } = useFeed("schedule.watch", {});
  const online = useOnline();
  const views = useHostViews().filter((it) => can(it, "schedule.watch", "read"));
  const canAdd = useCan("schedule.add", "agent");
  const add = canAdd && (
    <a className="button primary" href={href({ page: "new-schedule" })}>
      <Plus />
      {t("schedules.add")}
    </a>
  );
  return (
    <Page title={t("schedules.title")}>
      <MachinePicker views={views} onPick={({ key }) => replaceRoute({ page: "schedules", host: key })} />
      <Problem error={error} />
      {!schedules && !error && <p className="soft">{t(online ? "app.loading" : "schedules.offline")}</p>}
      {schedules?.length === 0 ? (
        <Empty title={t("schedules.empty")} hint={t("schedules.emptyHint")}>
          {add}
        </Empty>
      ) : (
        schedules && (
          <>
            {schedules.map((schedule) => (
              <Card key={schedule.id} schedule={schedule} />
            ))}
            {add}
          </>
        )
      )}
    </Page>
  );
}

function Card({ schedule }: { schedule: ScheduleInfo }) {
  const { prompt, cut, model, mode, worktree, cron, zone, paused, next, runs } = schedule;
  const { agent, workspace = t("schedules.workspaceGone") } = useNames(schedule);
  const canChange = useCan("schedule.pause", "agent");
  const rows = runs.map((run) => <RunRow key={run.started} run={run} zone={zone} />);
  return (
    <article className="card schedule" aria-label={prompt.slice(0, 80)}>
      <div className="stack">
        <p className="verbatim schedule-prompt">{cut ? `${prompt}…` : prompt}</p>
        <div>
          <p>
            <strong>{describeCron(cron)}</strong> <span className="soft">{zone}</span>
          </p>
          <p className="soft">
            {[workspace, agent, model, mode, worktree && t("schedules.inWorktree")].filter(Boolean).join(" · ")}
          </p>
        </div>
        {paused ? (
          <p className={paused === "requested" ? "soft" : "caution"}>{t(`schedules.paused.${paused}`)}</p>
        ) : (
          <NextRuns times={next} zone={zone} />
        )}
        {canChange && <Controls schedule={schedule} />}
      </div>
      {rows.slice(0, SHOWN_RUNS)}
      {rows.length > SHOWN_RUNS && (
        <details>
          <summary className="line soft">{t("schedules.earlier")}</summary>
          {rows.slice(SHOWN_RUNS)}
        </details>
      )}
    </article>
  );
}

function Controls({ schedule: { id: schedule, prompt, paused, runs } }: { schedule: ScheduleInfo }) {
  const [removing, setRemoving] = useState(false);
  const online = useOnline();
  const change = useChange();
  const toggle = useAction("toast");
  const start = useAction("toast");
  return (
    <fieldset className="actions" disabled={!online}>
      <button
        className="button small"
        data-guarded
        disabled={start.busy || runs[0]?.outcome === null}
        onClick={() => start.run(() => change("schedule.run", { schedule }))}
      >
        {t("schedules.run")}
      </button>
      <button
        className="button small"
        data-guarded
        disabled={toggle.busy}
        onClick={() => toggle.run(() => change(paused ? "schedule.resume" : "schedule.pause", { schedule }))}
      >
        {paused ? <Play /> : <Pause />}
        {t(paused ? "schedules.resume" : "schedules.pause")}
      </button>
      <span className="grow" />
      <IconButton icon={Trash2} label={t("schedules.remove")} onClick={() => setRemoving(true)} />
      {removing && (
        <Confirm
          title={t("schedules.removeTitle")}
          verb={t("schedules.remove")}
          act={() => change("schedule.remove", { schedule })}
          more={<Quoted text={prompt} />}
          onClose={() => setRemoving(false)}
        >
          {t("schedules.removeHint")}
        </Confirm>
      )}
    </fieldset>
  );
}

function RunRow({ run: { conversation, started, outcome, detail }, zone }: { run: ScheduledRun; zone: string }) {
  const summary = useOverview().conversations?.find(({ id }) => id === conversation);
  const tone = outcome === "completed" ? "good" : outcome === "failed" || outcome === "rate_limited" ? "bad" : "";
  const content = (
    <>
      <span className="grow">
        {inZone(started, zone)}
        {detail && <span className="soft verbatim">{detail}</span>}
      </span>
      <span className={`tag ${tone}`}>
        {outcome
          ? t(`schedules.outcome.${outcome}`)
          : t(summary?.state === "asking" ? "state.asking" : "state.running")}
      </span>
    </>
  );
  if (!conversation) return <div className="line">{content}</div>;
  return (
    <a className="line" href={href({ page: "conversation", id: conversation })}>
      {content}
      <ChevronRight />
    </a>
  );
}
