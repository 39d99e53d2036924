// Chooses the agent of a new conversation, and its model and mode.

import { t } from "../../core/i18n";
import type { Setting } from "../../core/protocol/types";
import { Chips } from "../../ui/Chips";
import { Problem } from "../../ui/Page";
import { Select } from "../../ui/Select";
import type { Picks } from "./usePicks";
import type { Plan } from "./usePlan";

export function AgentChoice({ plan, pick }: { plan: Plan; pick: (change: Picks) => void }) {
  const { agents, available, choices, offers } = plan;
  const machine = plan.place?.connection;
  const settings = ["model", "mode"].flatMap((kind) => offers?.settings.filter((it) => it.kind === kind) ?? []);
  return (
    <>
      <Chips
        legend={t("start.agent")}
        options={available.map(({ name, title }) => [name, title])}
        value={plan.agent}
        onChange={(agent) => pick({ agent, choices: {} })}
      >
        {agents.agents && !available.length && (
          <p className="caution">{machine ? t("start.noAgentOn", { machine }) : t("start.noAgent")}</p>
        )}
        {!agents.agents && !agents.error && (
          <p className="soft" role="status">
            {t("app.loading")}
          </p>
        )}
        {Boolean(agents.error) && (
          <div className="stack">
            <Problem error={agents.error} />
            <button className="button" onClick={() => void agents.lookAgain()}>
              {t("start.lookAgain")}
            </button>
          </div>
        )}
      </Chips>
      {settings.length > 0 && (
        <div className="first-choices">
          {settings.map((setting) => (
            <Select
              key={setting.id}
              label={t(setting.kind === "model" ? "schedules.model" : "schedules.mode")}
              options={optionsOf(setting, choices[setting.id])}
              value={choices[setting.id] ?? ""}
              onChange={(value) => pick({ choices: { ...choices, [setting.id]: value } })}
            />
          ))}
        </div>
      )}
    </>
  );
}

/** Lists the value in force too, whether that is the agent's default or one that it no longer offers. */
function optionsOf({ choices }: Setting, chosen = ""): [string, string][] {
  const offered = choices.map(({ value, name }): [string, string] => [value, name]);
  return choices.some(({ value }) => value === chosen) ? offered : [[chosen, chosen || t("start.default")], ...offered];
}
