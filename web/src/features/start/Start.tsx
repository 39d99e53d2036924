// The page that starts a conversation: the first prompt, and where and with which agent it runs.

import { useEffect, useRef, useState } from "react";
import { v7 as uuid } from "uuid";
import { useStore } from "zustand";
import { checkSendable } from "../composer/checks";
import { can, useHostViews } from "../host/allHosts";
import { useCan, useHost, useOnline, useOverview, workspaceName } from "../host/hooks";
import { MachinePicker } from "../host/MachinePicker";
import { parseRoute, replaceRoute } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { moveNewDraft, NEW_CONVERSATION } from "../../core/storage/drafts";
import { DraftEditor } from "../../core/sync/draft";
import { announce } from "../../core/sync/draftChanges";
import type { Host } from "../../core/sync/host";
import { AddWorkspace } from "../settings/AddWorkspace";
import { describeLocation } from "../settings/Workspaces";
import { Chips } from "../../ui/Chips";
import { Command } from "../../ui/Copy";
import { Page, Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { AgentChoice } from "./AgentChoice";
import { Import } from "./Import";
import { InWorktree } from "./InWorktree";
import { MissingAgents } from "./MissingAgents";
import { OfferedFolder } from "./OfferedFolder";
import { PromptBox } from "./PromptBox";
import { rememberStart, usePicks, type Picks } from "./usePicks";
import { usePlan } from "./usePlan";
import "./start.css";

export function Start({ folder }: { folder?: string }) {
  const host = useHost();
  const views = useHostViews().filter((it) => can(it, "chat.new", "agent"));
  const { workspaces } = useOverview();
  const [editor] = useState(() => new DraftEditor(host, NEW_CONVERSATION));
  const [picks, setPicks] = usePicks();
  const plan = usePlan(
    picks,
    useStore(editor.draft, ({ text }) => text),
  );
  const [importing, setImporting] = useState(false);
  const online = useOnline();
  const { run, busy, error } = useAction();
  const canImport = useCan("chat.import", "agent");
  // A second tap can arrive before the render that disables the button.
  const started = useRef(false);
  useEffect(() => editor.start(), [editor]);
  useEffect(() => void host.overview.findAgents(), [host]);

  const { place, agent, worktree, agents, available } = plan;
  const target = place && agent ? { workspace: place.id, agent } : undefined;
  const ready = target && !folder && !busy && !(worktree && plan.branchIsTaken);
  // Any pick fixes the defaults too, which would otherwise change whenever another conversation is active.
  const pick = (change: Picks) => setPicks({ ...picks, ...target, ...change });
  const pickWorkspace = (workspace: string) => setPicks({ workspace, agent: picks.agent, worktree: picks.worktree });

  async function start() {
    if (!target || started.current) return;
    checkSendable(editor.draft.getState());
    started.current = true;
    const id = await editor
      .sendFirst({ ...target, choices: plan.choices, worktree: worktree && { ...worktree, id: uuid() } })
      .catch((error: unknown) => {
        started.current = false;
        throw error;
      });
    setPicks({});
    rememberStart(host.key, target);
    // The conversation's page finds the prompt in the outbox, and waits for the host to create the conversation.
    await host.outbox.load().catch(() => undefined);
    if (parseRoute(location.hash).page === "new") replaceRoute({ page: "conversation", id, host: host.key });
  }

  async function moveTo({ key }: Host) {
    await editor.whenAttached();
    host.outbox.uploads.discard(NEW_CONVERSATION, editor.draft.getState().attachments);
    await moveNewDraft(host.storage, host.key, key);
    for (const changed of [host.key, key]) announce({ host: changed, writer: "", composer: NEW_CONVERSATION });
    replaceRoute({ page: "new", host: key });
  }

  return (
    <Page title={t("start.title")}>
      <div className="start stack">
        {folder && workspaces && <OfferedFolder path={folder} onChoose={pickWorkspace} />}
        <PromptBox editor={editor} plan={plan} onType={() => pick({})} onStart={ready ? () => run(start) : undefined} />
        <Problem error={error} />
        <MachinePicker views={views} onPick={(other) => run(() => moveTo(other))} />
        {!workspaces && <p className="soft">{t(online ? "app.loading" : "start.uncached")}</p>}
        {workspaces && (
          <>
            <Chips
              legend={t("start.workspace")}
              options={workspaces.map((it) => [it.id, workspaceName(it)])}
              value={place?.id}
              onChange={pickWorkspace}
            >
              {place ? <p className="soft">{describeLocation(place, workspaces)}</p> : !folder && <NoWorkspace />}
            </Chips>
            <AgentChoice plan={plan} pick={pick} />
            {plan.offersWorktree && <InWorktree plan={plan} typed={picks.branch} pick={pick} />}
            <MissingAgents
              agents={agents.agents?.filter((it) => !it.available) ?? []}
              open={!available.length}
              machine={place?.connection}
              lookAgain={agents.lookAgain}
            />
          </>
        )}
        {canImport && (
          <button className="button quiet" disabled={!target || !online} onClick={() => setImporting(true)}>
            {t("import.open")}
          </button>
        )}
      </div>
      {importing && target && <Import {...target} onClose={() => setImporting(false)} />}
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
