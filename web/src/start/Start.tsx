// Starts a conversation: where, and with which agent.

import { useEffect, useState } from "react";
import { useCan, useChange, useHost, useOnline, useOverview } from "../app/host";
import { moveOn } from "../app/route";
import { t } from "../i18n";
import { AddWorkspace } from "../settings/Workspaces";
import { Command } from "../ui/Copy";
import { Option } from "../ui/Option";
import { Page, Problem } from "../ui/Page";
import { useAction } from "../ui/useAction";
import { Import } from "./Import";
import { MissingAgents } from "./MissingAgents";
import "./start.css";

export function Start() {
  const { overview } = useHost();
  const { conversations, workspaces, agents } = useOverview();
  const [picked, setPicked] = useState<{ workspace?: string; agent?: string }>({});
  const [importing, setImporting] = useState(false);
  const [online, change, { run, busy, error }] = [useOnline(), useChange(), useAction()];
  const imports = useCan("chat.import", "agent");
  useEffect(() => void overview.findAgents(), [overview]);

  if (!workspaces || !agents) return <Page title={t("start.title")}>{t("app.loading")}</Page>;

  // Until a person picks, the latest conversation is the best guess.
  const available = agents.filter((it) => it.available);
  const usualWorkspace = picked.workspace ?? conversations?.[0]?.workspace;
  const workspace = (workspaces.find(({ id }) => id === usualWorkspace) ?? workspaces[0])?.id;
  const usualAgent = picked.agent ?? conversations?.find((it) => it.workspace === workspace)?.agent;
  const agent = (available.find(({ name }) => name === usualAgent) ?? available[0])?.name;
  const choice = workspace && agent ? { workspace, agent } : undefined;

  async function start() {
    if (!choice) return;
    const { id } = await change("chat.new", choice);
    // Only a head start: the first prompt starts the agent too, and reports a failure.
    change("chat.wake", { conversation: id }).catch(() => undefined);
    moveOn({ page: "conversation", id });
  }

  return (
    <Page title={t("start.title")}>
      <fieldset>
        <legend className="heading">{t("start.workspace")}</legend>
        {!workspaces.length && <NoWorkspace />}
        <div className="card choices">
          {workspaces.map(({ id, name, path }) => (
            <Option
              key={id}
              name="workspace"
              label={name}
              hint={path}
              checked={id === workspace}
              onChange={() => setPicked({ ...picked, workspace: id })}
            />
          ))}
        </div>
      </fieldset>
      <fieldset>
        <legend className="heading">{t("start.agent")}</legend>
        {!available.length && <p className="caution">{t("start.noAgent")}</p>}
        <div className="card choices">
          {available.map(({ name, title }) => (
            <Option
              key={name}
              name="agent"
              label={title}
              checked={name === agent}
              onChange={() => setPicked({ ...picked, agent: name })}
            />
          ))}
        </div>
      </fieldset>
      <MissingAgents agents={agents.filter((it) => !it.available)} open={!available.length} />
      <div className="launch">
        <Problem error={error} />
        <button className="button primary" disabled={!choice || !online || busy} onClick={() => run(start)}>
          {t("start.go")}
        </button>
        {imports && (
          <button className="button quiet" disabled={!choice || !online} onClick={() => setImporting(true)}>
            {t("import.open")}
          </button>
        )}
      </div>
      {importing && choice && <Import {...choice} onClose={() => setImporting(false)} />}
    </Page>
  );
}

function NoWorkspace() {
  const adds = useCan("workspace.add", "admin");
  return (
    <div className="stack">
      <p className="caution">{t(adds ? "start.noWorkspace" : "start.noWorkspaceGranted")}</p>
      {adds ? <AddWorkspace /> : <Command text="daymark workspace add ." />}
    </div>
  );
}
