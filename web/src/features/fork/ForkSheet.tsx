// The form for a fork: after a turn, in place of an earlier prompt, or for another agent to continue.

import { lazy, Suspense, useState } from "react";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import type { Summary, TurnInfo } from "../../core/protocol/types";
import { mentionsIn, withTypedMentions } from "../../core/sync/mentions";
import { Form } from "../../ui/Form";
import { Option } from "../../ui/Option";
import { useIsMounted } from "../../ui/useIsMounted";
import { Problem } from "../../ui/Page";
import { Select } from "../../ui/Select";
import { Sheet } from "../../ui/Sheet";
import { toggled } from "../../ui/toggled";
import { useAction } from "../../ui/useAction";
import { useChange, useConnection, useOverview, useQuery } from "../host/hooks";
import { useAgents } from "../start/useAgents";
import { FileChoice } from "./FileChoice";
import type { ForkRequest } from "./request";
import { useForkDraft } from "./useForkDraft";

const UndoSheet = lazy(() => import("../review/UndoSheet"));

interface Props {
  source: Summary;
  request: ForkRequest;
  onClose: () => void;
}

export default function ForkSheet({ source, request, onClose }: Props) {
  const { kind, order, conversation } = request;
  const listed = useQuery("turn.list", { conversation, order, limit: 1 });
  const { draft, edit, fork } = useForkDraft(request);
  const { link } = useConnection();
  const change = useChange();
  const { run, busy, error } = useAction();
  const [undoing, setUndoing] = useState(false);
  const found = useAgents(useOverview().workspaces?.find(({ id }) => id === source.workspace));
  const isOpen = useIsMounted();

  const agents = found.agents?.filter(
    ({ name, available }) => available && (kind !== "continue" || name !== source.agent),
  );
  const named = (name?: string) => agents?.find((it) => it.name === name);
  const agent = (named(draft.agent) ?? named(source.agent) ?? agents?.[0])?.name;
  const turn: TurnInfo | undefined = listed.value?.turns[0];
  const number = kind === "continue" ? listed.value?.total : turn?.number;
  const prompt = kind === "edit" ? request.prompt : undefined;
  const { text = prompt?.text ?? t("chat.continueText"), files = "keep", dropped = [] } = draft;
  const attachments = prompt?.attachments.map(({ id }) => id).filter((id) => !dropped.includes(id));
  const joinedTurn = kind === "edit" && turn !== undefined && turn.first !== order;
  const isEmpty = kind !== "fork" && !text.trim() && !attachments?.length;

  async function submit() {
    if (!number || !link) return;
    const typed = { text, attachments: [], mentions: prompt?.mentions ?? [] };
    const mentions =
      prompt && (await withTypedMentions(link, source.workspace, { ...typed, mentions: mentionsIn(typed) }));
    const message = kind === "fork" ? {} : { text, attachments, mentions };
    const worktree = files === "worktree" ? draft.branch : undefined;
    const params = { conversation, turn: number, before: kind === "edit", agent, worktree, ...message };
    // The undo is done by now, so another try must not ask for it again.
    const { id } = await fork(params, files === "undo" ? { files: "keep" } : {});
    // Start the agent early. If that fails, the first prompt reports it.
    if (kind === "fork") change("chat.wake", { conversation: id }).catch(() => undefined);
    // A worktree's set-up can take minutes, and the user may have moved on.
    if (isOpen.current) location.assign(href({ page: "conversation", id }));
  }

  if (undoing && number) {
    return (
      <Suspense>
        <UndoSheet
          conversation={conversation}
          target={{ type: "onward", turn: number }}
          verb={t("fork.undoAndSend")}
          onDone={() => run(submit)}
          onClose={() => setUndoing(false)}
        />
      </Suspense>
    );
  }
  return (
    <Sheet title={t(`fork.title.${kind}`)} onClose={onClose}>
      <Form submit={() => busy || (files === "undo" ? setUndoing(true) : run(submit))}>
        <p className="soft">{t(`fork.about.${kind}`)}</p>
        <fieldset className="stack" disabled={busy}>
          {kind !== "fork" && (
            <textarea
              className="input"
              rows={kind === "edit" ? 4 : 2}
              aria-label={t("fork.message")}
              value={text}
              onChange={({ target }) => edit({ text: target.value })}
            />
          )}
          {Boolean(prompt?.attachments.length) && (
            <div className="card">
              {prompt?.attachments.map(({ id, name }) => (
                <Option
                  key={id}
                  type="checkbox"
                  label={t("fork.attach", { name })}
                  checked={!dropped.includes(id)}
                  onChange={() => edit({ dropped: toggled(dropped, id) })}
                />
              ))}
            </div>
          )}
          {agents && agent && (agents.length > 1 || agent !== source.agent) && (
            <Select
              label={t("start.agent")}
              options={agents.map(({ name, title }) => [name, title])}
              value={agent}
              onChange={(agent) => edit({ agent })}
            />
          )}
          {kind !== "continue" && turn && (
            <FileChoice workspace={source.workspace} turn={turn} before={kind === "edit"} draft={draft} edit={edit} />
          )}
        </fieldset>
        {agents?.length === 0 && <p className="caution">{t("fork.noAgent")}</p>}
        {joinedTurn && <p className="caution">{t("fork.joinedTurn")}</p>}
        <Problem error={error ?? listed.error ?? found.error} />
        {busy && (
          <p className="soft" role="status">
            {t(files === "worktree" ? "worktree.creating" : "fork.making")}
          </p>
        )}
        <button
          className="button primary"
          data-guarded
          disabled={busy || !link || !number || !agent || isEmpty || joinedTurn}
        >
          {t(files === "undo" ? "fork.reviewUndo" : `fork.go.${kind}`)}
        </button>
      </Form>
    </Sheet>
  );
}
