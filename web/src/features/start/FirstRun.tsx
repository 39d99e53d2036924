// The first screen of a host with no agent installed: how to install one, and the tools that work without
// one.

import { Folder, SquareTerminal } from "lucide-react";
import { useState } from "react";
import { useHost, useOnline, useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { useTools } from "../tools/available";
import { Command } from "../../ui/Copy";
import { useAction } from "../../ui/useAction";

const TOOLS = [
  ["terminal", SquareTerminal],
  ["files", Folder],
] as const;

export function useFirstRun(): boolean {
  const { agents, conversations } = useOverview();
  return Boolean(agents && conversations?.length === 0 && !agents.some(({ available }) => available));
}

export function FirstRun() {
  const { agents = [], workspaces = [] } = useOverview();
  const tools = useTools();
  const [workspace] = workspaces;
  const [chosen, setChosen] = useState<string>();
  const { overview } = useHost();
  const online = useOnline();
  const { run, busy } = useAction();
  const agent = agents.find(({ name }) => name === chosen) ?? agents[0];
  return (
    <section className="first-run stack" aria-label={t("firstRun.title")}>
      <h2>{t("firstRun.title")}</h2>
      <p className="soft">{t("firstRun.hint")}</p>
      <div className="actions">
        {agents.map(({ name, title }) => (
          <button key={name} className="chip" aria-pressed={name === agent?.name} onClick={() => setChosen(name)}>
            {title}
          </button>
        ))}
      </div>
      {agent?.install ? <Command text={agent.install} /> : <p className="caution">{t("start.notFound")}</p>}
      <button className="button small" disabled={!online || busy} onClick={() => run(() => overview.findAgents())}>
        {t("start.lookAgain")}
      </button>
      <p className="soft meanwhile">{t("firstRun.meanwhile")}</p>
      <div className="actions fill">
        {workspace ? (
          TOOLS.filter(([tool]) => tools.includes(tool)).map(([tool, Icon]) => (
            <a key={tool} className="button" href={href({ page: "workspace", id: workspace.id, tool })}>
              <Icon />
              {t(`firstRun.${tool}`)}
            </a>
          ))
        ) : (
          <a className="button" href={href({ page: "host" })}>
            {t("workspaces.add")}
          </a>
        )}
      </div>
    </section>
  );
}
