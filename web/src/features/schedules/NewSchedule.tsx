// The page that adds a schedule.

import { useEffect, useId } from "react";
import { t } from "../../core/i18n";
import { href, replaceRoute } from "../../core/navigation/route";
import type { Setting } from "../../core/protocol/types";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Option } from "../../ui/Option";
import { Page, Problem } from "../../ui/Page";
import { Select } from "../../ui/Select";
import { useAction } from "../../ui/useAction";
import { useCan, useChange, useHost, useOnline, useOverview, useQuery, workspaceName } from "../host/hooks";
import { useAgents } from "../start/useAgents";
import { NextRuns } from "./NextRuns";
import { REPEATS, toCron, weekdayName } from "./presets";
import { useScheduleDraft, type ScheduleDraft } from "./useScheduleDraft";

const WEEK = [1, 2, 3, 4, 5, 6, 0];

export default function NewSchedule() {
  const { overview } = useHost();
  const { conversations, workspaces = [] } = useOverview();
  const { draft, edit: editDraft, clear } = useScheduleDraft();
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  const canMakeWorktree = useCan("worktree.create", "write");
  useEffect(() => void overview.findAgents(), [overview]);

  // A worktree belongs to one task, so it is no place for a schedule.
  const places = workspaces.filter((it) => !it.worktree);
  const place = places.find(({ id }) => id === (draft.workspace || conversations?.[0]?.workspace)) ?? places[0];
  const machine = useAgents(place);
  const agents = machine.agents?.filter((it) => it.available) ?? [];
  const agent = (agents.find(({ name }) => name === (draft.agent || conversations?.[0]?.agent)) ?? agents[0])?.name;
  // Only a running agent lists its models and modes, so they are taken from its latest conversation.
  const latest = conversations?.find((it) => it.agent === agent && it.title)?.id;
  const offers = useQuery("chat.offers", latest ? { conversation: latest } : null).value;
  const cron = toCron(draft);
  // The first edit fixes the defaults, which would otherwise follow whichever conversation is active.
  const edit = (change: Partial<ScheduleDraft>) =>
    editDraft({ workspace: place?.id ?? draft.workspace, agent: agent ?? draft.agent, ...change });

  async function add() {
    if (!place || !agent) return;
    const { prompt, worktree, zone } = draft;
    const settings = { model: draft.model.trim() || null, mode: draft.mode.trim() || null };
    await change("schedule.add", {
      workspace: place.id,
      agent,
      prompt,
      ...settings,
      worktree,
      cron,
      zone: zone.trim(),
    });
    clear();
    if (location.hash === href({ page: "new-schedule" })) replaceRoute({ page: "schedules" });
  }

  return (
    <Page title={t("schedules.add")} parent={{ page: "schedules" }}>
      <Form submit={() => run(add)}>
        <label className="field">
          <span className="label">{t("schedules.prompt")}</span>
          <textarea
            className="input"
            rows={4}
            required
            placeholder={t("schedules.example")}
            value={draft.prompt}
            onChange={({ target }) => edit({ prompt: target.value })}
          />
        </label>
        <TimingFields draft={draft} edit={edit} />
        <div className="field-pair">
          <Select
            label={t("start.workspace")}
            options={places.map((it) => [it.id, workspaceName(it)])}
            value={place?.id ?? ""}
            onChange={(workspace) => edit({ workspace })}
          />
          <Select
            label={t("start.agent")}
            options={agents.map(({ name, title }) => [name, title])}
            value={agent ?? ""}
            onChange={(agent) => edit({ agent, model: "", mode: "" })}
          />
          {(["model", "mode"] as const).map((kind) => (
            <SettingField
              key={kind}
              label={t(`schedules.${kind}`)}
              setting={latest ? offers?.settings.find((it) => it.kind === kind) : undefined}
              value={draft[kind]}
              onChange={(value) => edit({ [kind]: value })}
            />
          ))}
        </div>
        <p className="soft">{t("schedules.modeHint")}</p>
        {canMakeWorktree && (
          <div className="card">
            <Option
              type="checkbox"
              label={t("schedules.worktree")}
              hint={t("schedules.worktreeHint")}
              checked={draft.worktree}
              onChange={({ target }) => edit({ worktree: target.checked })}
            />
          </div>
        )}
        {!place && <p className="caution">{t("start.noWorkspace")}</p>}
        {place && machine.agents && !agent && <p className="caution">{t("start.noAgent")}</p>}
        <Problem error={error ?? machine.error} />
        <button className="button primary" disabled={!online || busy || !place || !agent}>
          {t(busy ? "schedules.checking" : "schedules.save")}
        </button>
      </Form>
    </Page>
  );
}

function TimingFields({ draft, edit }: { draft: ScheduleDraft; edit: (change: Partial<ScheduleDraft>) => void }) {
  const zones = useId();
  const { repeat, time, weekday } = draft;
  const cron = toCron(draft);
  const zone = draft.zone.trim();
  const isComplete = Boolean(cron && zone);
  const preview = useQuery("schedule.preview", isComplete ? { cron, zone } : null);
  return (
    <>
      <div className="field-pair">
        <Select
          label={t("schedules.when")}
          options={REPEATS.map((it) => [it, t(`schedules.repeat.${it}`)])}
          value={repeat}
          onChange={(repeat) => edit({ repeat, cron })}
        />
        {repeat === "weekly" && (
          <Select
            label={t("schedules.day")}
            options={WEEK.map((day) => [String(day), weekdayName(day)])}
            value={String(weekday)}
            onChange={(day) => edit({ weekday: Number(day) })}
          />
        )}
        {repeat === "cron" && (
          <Field
            className="input mono"
            label={t("schedules.cron")}
            placeholder="30 7 * * 1-5"
            value={draft.cron}
            onChange={(cron) => edit({ cron })}
          />
        )}
        {repeat !== "cron" && repeat !== "hourly" && (
          <Field type="time" label={t("schedules.time")} value={time} onChange={(time) => edit({ time })} />
        )}
      </div>
      <Field label={t("schedules.zone")} list={zones} value={draft.zone} onChange={(zone) => edit({ zone })} />
      <datalist id={zones}>
        {Intl.supportedValuesOf("timeZone").map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {isComplete && <Problem error={preview.error} />}
      {isComplete && preview.value && <NextRuns times={preview.value} zone={zone} />}
    </>
  );
}

interface SettingProps {
  label: string;
  /** Missing if the agent's choices are not known. The value is then typed, and the host checks it. */
  setting?: Setting;
  value: string;
  onChange: (value: string) => void;
}

function SettingField({ setting, ...field }: SettingProps) {
  const usual = t("schedules.usual");
  const isListed = !field.value || setting?.choices.some(({ value }) => value === field.value);
  if (!setting || !isListed) return <Field {...field} required={false} placeholder={usual} />;
  return (
    <Select
      {...field}
      options={[["", usual], ...setting.choices.map(({ value, name }): [string, string] => [value, name])]}
    />
  );
}
