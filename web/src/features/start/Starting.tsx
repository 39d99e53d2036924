// The page of a conversation that the host has yet to create: its first prompt, and how far the start has got.

import { useState } from "react";
import { useStore } from "zustand";
import { useConnection, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { replaceRoute } from "../../core/navigation/route";
import type { ConversationId } from "../../core/protocol/types";
import { NEW_CONVERSATION } from "../../core/storage/drafts";
import { DraftEditor } from "../../core/sync/draft";
import { isFirstPrompt, type FirstPrompt } from "../../core/sync/starting";
import { Mark } from "../list/Mark";
import { Quoted } from "../queue/Preview";
import { statusOf } from "../queue/Unsent";
import { Listing } from "../../ui/Listing";
import { Page, Problem } from "../../ui/Page";
import { Confirm } from "../../ui/Sheet";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { storePicks } from "./usePicks";

export const useFirstPrompt = (conversation?: ConversationId) =>
  useStore(useHost().outbox.messages, (all) =>
    all.filter(isFirstPrompt).find((it) => it.conversation === conversation),
  );

export function describeStart(message: FirstPrompt, online: boolean, epoch?: string): string {
  if (message.held?.code === "setup") return t("worktree.setupFailed");
  if (message.held) return statusOf(message, online, epoch);
  if (!online) return t("start.waiting");
  return t(message.start.worktree ? "worktree.creating" : "start.creating");
}

export function Starting({ message }: { message: FirstPrompt }) {
  const host = useHost();
  const { phase, welcome } = useConnection();
  const { run, busy } = useAction("toast");
  const [discarding, setDiscarding] = useState(false);
  const { held, start, text, attachments } = message;
  const status = describeStart(message, phase === "online", welcome?.epoch);

  async function edit() {
    const editor = new DraftEditor(host, NEW_CONVERSATION);
    await editor.load();
    if (!(await host.outbox.takeBack(message))) return toast(t("outbox.tooLate"));
    editor.restore({ text, attachments, mentions: message.mentions });
    const { workspace, agent, choices, worktree } = start;
    storePicks(host.key, {
      workspace,
      agent,
      choices,
      worktree: !!worktree,
      branch: worktree?.branch,
      base: worktree?.base,
    });
    replaceRoute({ page: "new" });
  }

  async function discard() {
    if (await host.outbox.discard(message)) replaceRoute({ page: "home" });
    else toast(t("outbox.tooLate"));
  }

  return (
    <Page title={t("start.title")}>
      <div className="starting stack">
        <Quoted text={text} />
        {attachments.length > 0 && <p className="soft">{t("queue.files", { count: attachments.length })}</p>}
        {held ? (
          <Problem error={status} />
        ) : (
          <p className="activity soft" role="status">
            <Mark signal={phase === "online" ? "starting" : "idle"} />
            {status}
          </p>
        )}
        {held?.code === "setup" && held.message && <Listing text={held.message} label={t("worktree.setupOutput")} />}
        <fieldset className="actions fill" disabled={busy}>
          <button className="button" data-guarded onClick={() => setDiscarding(true)}>
            {t("outbox.discard")}
          </button>
          {/* While a step may be under way on the host, starting over would double it. */}
          {(held ?? !start.begun) && (
            <button className="button" data-guarded onClick={() => run(edit)}>
              {t("queue.edit")}
            </button>
          )}
          {held && (
            <button className="button primary" data-guarded onClick={() => run(() => host.outbox.release(message))}>
              {t(held.code === "setup" ? "worktree.startAnyway" : "action.retry")}
            </button>
          )}
        </fieldset>
      </div>
      {discarding && (
        <Confirm
          title={t("outbox.discardTitle")}
          verb={t("outbox.discard")}
          act={discard}
          onClose={() => setDiscarding(false)}
        >
          {t("outbox.discardHint")} {start.begun && t("start.discardBegun")}
        </Confirm>
      )}
    </Page>
  );
}
