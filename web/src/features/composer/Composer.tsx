// The message composer. It works offline and while the agent is busy.

import { ArrowUp, Square } from "lucide-react";
import { useRef } from "react";
import { useStore } from "zustand";
import { useChange, useOnline, useOverview } from "../host/hooks";
import { t } from "../../core/i18n";
import { DraftTime } from "../later/DraftTime";
import { SendLater } from "../later/SendLater";
import { isWorking } from "../list/status";
import type { ChatState, ConversationId, QueuedMessage } from "../../core/protocol/types";
import { isBlank } from "../../core/storage/drafts";
import type { DraftEditor } from "../../core/sync/draft";
import { IconButton } from "../../ui/IconButton";
import { useAction } from "../../ui/useAction";
import { attachAll, checkSendable } from "./checks";
import { Choices } from "./Choices";
import { MessageBox } from "./MessageBox";
import { useQuotes } from "./quotes";
import { useOffers } from "./useOffers";

interface Props {
  conversation: ConversationId;
  chat?: ChatState;
  queue: QueuedMessage[];
  agent: string;
  editor: DraftEditor;
  onSent: () => void;
}

export function Composer({ conversation, chat, queue, agent, editor, onSent }: Props) {
  const draft = useStore(editor.draft);
  const field = useRef<HTMLTextAreaElement>(null);
  const online = useOnline();
  const change = useChange();
  const { run, error } = useAction();
  const stop = useAction("toast");
  const { offers, wake } = useOffers(chat);
  const orphaned = useOverview().workspaces?.every(({ id }) => id !== chat?.workspace) && chat !== undefined;
  const working = chat !== undefined && isWorking(chat);
  const blank = isBlank(draft);

  useQuotes(conversation, editor, field);

  function send(now: boolean, chosenTime?: string) {
    const written = editor.draft.getState();
    if (isBlank(written)) return;
    const at = now ? undefined : (chosenTime ?? written.at);
    onSent();
    run(async () => {
      checkSendable({ ...written, at });
      const behind = now || at ? undefined : queue.findLast((it) => !it.reason && !it.at)?.id;
      await editor.send(now, behind, at);
    });
  }

  // If the workspace is gone, the composer stays while it has a draft, so that the user can copy the text.
  if (orphaned && blank) return <p className="read-only soft">{t("worktree.gone")}</p>;
  return (
    <MessageBox
      className="composer"
      editor={editor}
      field={field}
      rows={1}
      label={t("composer.label")}
      placeholder={working ? t("composer.queuePlaceholder") : t("composer.placeholder", { agent })}
      workspace={chat?.workspace}
      commands={offers?.commands}
      error={error ?? (orphaned && t("worktree.gone"))}
      header={draft.at && <DraftTime at={draft.at} onRemove={() => editor.edit({ at: undefined })} />}
      onType={(text) => text.startsWith("/") && !draft.text.startsWith("/") && wake()}
      onFiles={(files) => run(() => attachAll(editor, files))}
      onSendKey={send}
    >
      <div className="grow">{chat && <Choices chat={chat} offers={offers} wake={wake} />}</div>
      {!blank && <SendLater initial={draft.at} onSend={(at) => send(false, at)} />}
      {chat?.running && !blank && (
        <button className="button small quiet" data-guarded onClick={() => send(true)}>
          {t("queue.now")}
        </button>
      )}
      {(working || chat?.process === "starting") && (
        <IconButton
          className="stop"
          icon={Square}
          label={t("composer.stop")}
          data-guarded
          disabled={!online || stop.busy}
          onClick={() => stop.run(() => change("chat.cancel", { conversation }))}
        />
      )}
      <IconButton
        className="send"
        icon={ArrowUp}
        label={t("composer.send")}
        data-guarded
        disabled={blank}
        onClick={() => send(false)}
      />
    </MessageBox>
  );
}
