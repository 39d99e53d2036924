// The page that starts a conversation, with the choice of workspace and agent.

import { LoaderCircle } from "lucide-react";
import { useEffect, useState } from "react";
import { useCan, useChange, useHost, useOnline, useOverview, workspaceName } from "../host/hooks";
import { href, replaceRoute } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import type { NewWorktree } from "../../core/protocol/types";
import { AddWorkspace } from "../settings/AddWorkspace";
import { describeLocation } from "../settings/Workspaces";
import { Command } from "../../ui/Copy";
import { Listing } from "../../ui/Listing";
import { Option } from "../../ui/Option";
import { Page, Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { Import } from "./Import";
import { InWorktree } from "./InWorktree";
import { MissingAgents } from "./MissingAgents";
import { useAgents } from "./useAgents";
import "./start.css";

export function Start() {
  const { overview } = useHost();
  const { conversations, workspaces, agents } = useOverview();
  const [picked, setPicked] = useState<{ workspace?: string; agent?: string; branch?: string }>({});
  const [created, setCreated] = useState<NewWorktree>();
  const [importing, setImporting] = useState(false);
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  const canImport = useCan("chat.import", "agent");
  const canCreateWorktree = useCan("worktree.create", "write");
  useEffect(() => void overview.findAgents(), [overview]);

  // Default to the workspace of the latest conversation.
  const usualWorkspace = picked.workspace ?? conversations?.[0]?.workspace;
  const usual = [...(workspaces ?? []), created?.workspace].find((it) => it && it.id === usualWorkspace);
  // A worktree belongs to one task, so default to its parent for the next.
  const parent = picked.workspace ? undefined : workspaces?.find(({ id }) => id === usual?.worktree?.parent);
  const place = parent ?? usual ?? workspaces?.[0];
  const machineAgents = useAgents(place);
  const machine = place?.connection;
  if (!workspaces || !agents) return <Page title={t("start.title")}>{t("app.loading")}</Page>;

  const available = machineAgents.agents?.filter((it) => it.available) ?? [];
  const workspace = place?.id;
  const usualAgent = picked.agent ?? conversations?.find((it) => it.workspace === workspace)?.agent;
  const agent = (available.find(({ name }) => name === usualAgent) ?? available[0])?.name;
  const choice = workspace && agent ? { workspace, agent } : undefined;

  const { branch } = picked;
  const setupFailure = created && created.workspace.id === picked.workspace ? created.setup_failure : null;

  async function start() {
    if (!choice) return;
    let { workspace } = choice;
    if (branch) {
      setPicked({ ...choice, branch });
      const worktree = await change("worktree.create", { workspace, branch });
      workspace = worktree.workspace.id;
      // Select the new worktree as an ordinary workspace, so that a retry does not create a second one.
      setPicked({ ...choice, workspace });
      setCreated(worktree);
      if (typeof worktree.setup_failure === "string") return;
    }
    const { id } = await change("chat.new", { ...choice, workspace });
    // Start the agent early. Errors are ignored: the first prompt also starts it, and reports any failure.
    change("chat.wake", { conversation: id }).catch(() => undefined);
    // Worktree set-up can take minutes, so navigate only if the user is still on this page.
    if (location.hash === href({ page: "new" })) replaceRoute({ page: "conversation", id });
  }

  return (
    <Page title={t("start.title")}>
      <fieldset disabled={busy}>
        <legend className="heading">{t("start.workspace")}</legend>
        {!workspaces.length && <NoWorkspace />}
        <div className="card choices">
          {workspaces.map((it) => (
            <Option
              key={it.id}
              name="workspace"
              label={workspaceName(it)}
              hint={describeLocation(it, workspaces)}
              checked={it.id === workspace}
              onChange={() => setPicked({ agent: picked.agent, workspace: it.id })}
            />
          ))}
        </div>
      </fieldset>
      {canCreateWorktree && place && !place.worktree && (
        <InWorktree
          key={place.id}
          workspace={place.id}
          branch={branch}
          disabled={busy}
          onChange={(branch) => setPicked({ ...picked, workspace, branch })}
        />
      )}
      <fieldset disabled={busy}>
        <legend className="heading">{t("start.agent")}</legend>
        {machineAgents.agents && !available.length && (
          <p className="caution">{machine ? t("start.noAgentOn", { machine }) : t("start.noAgent")}</p>
        )}
        {!machineAgents.agents && !machineAgents.error && (
          <p className="soft" role="status">
            {t("app.loading")}
          </p>
        )}
        {Boolean(machineAgents.error) && (
          <div className="stack">
            <Problem error={machineAgents.error} />
            <button className="button" onClick={() => void machineAgents.lookAgain()}>
              {t("start.lookAgain")}
            </button>
          </div>
        )}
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
      <MissingAgents
        agents={machineAgents.agents?.filter((it) => !it.available) ?? []}
        open={!available.length}
        machine={machine}
        lookAgain={machineAgents.lookAgain}
      />
      <div className="launch">
        <Problem error={error} />
        {typeof setupFailure === "string" && (
          <>
            <Problem error={t("worktree.setupFailed")} />
            {setupFailure && <Listing text={setupFailure} label={t("worktree.setupOutput")} />}
          </>
        )}
        {busy && branch && (
          <p className="setting-up soft" role="status">
            <LoaderCircle className="spin" />
            {t("worktree.creating")}
          </p>
        )}
        <button
          className="button primary"
          disabled={!choice || !online || busy || branch === ""}
          onClick={() => run(start)}
        >
          {t(typeof setupFailure === "string" ? "worktree.startAnyway" : "start.go")}
        </button>
        {canImport && (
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
  const canAdd = useCan("workspace.add", "admin");
  return (
    <div className="stack">
      <p className="caution">{t(canAdd ? "start.noWorkspace" : "start.noWorkspaceGranted")}</p>
      {canAdd ? <AddWorkspace /> : <Command text="daymark workspace add ." />}
    </div>
  );
}
