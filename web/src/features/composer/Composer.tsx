// The message composer. It works offline and while the agent is busy.

import { ArrowUp, Paperclip, Square } from "lucide-react";
import { useId, useLayoutEffect, useRef, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";
import { useChange, useOnline, useOverview } from "../host/hooks";
import { t } from "../../core/i18n";
import { SendLater } from "../later/SendLater";
import { isWorking } from "../list/status";
import type { ChatState, ConversationId, QueuedMessage } from "../../core/protocol/types";
import { isBlank } from "../../core/storage/drafts";
import type { DraftEditor } from "../../core/sync/draft";
import { FilePicker } from "../../ui/FilePicker";
import { IconButton } from "../../ui/IconButton";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { attachAll, checkSendable } from "./checks";
import { Choices } from "./Choices";
import { Files } from "./Files";
import { hasKeyboard, isComposing, isSendKey, pastesOnlyFiles } from "./input";
import { useQuotes } from "./quotes";
import { Suggestions } from "./Suggestions";
import { useOffers } from "./useOffers";
import { useSuggestions } from "./useSuggestions";
import "./composer.css";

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
  const listId = useId();
  const [caret, setCaret] = useState(0);
  const online = useOnline();
  const change = useChange();
  const { run, error } = useAction();
  const stop = useAction("toast");
  const { offers, wake } = useOffers(chat);
  const suggestions = useSuggestions({
    editor,
    field,
    caret,
    setCaret,
    workspace: chat?.workspace,
    commands: offers?.commands,
  });
  const orphaned = useOverview().workspaces?.every(({ id }) => id !== chat?.workspace) && chat !== undefined;
  const working = chat !== undefined && isWorking(chat);
  const blank = isBlank(draft);

  useLayoutEffect(() => {
    field.current?.style.setProperty("height", "auto");
    field.current?.style.setProperty("height", `${field.current.scrollHeight}px`);
  }, [field, draft.text]);

  useQuotes(conversation, editor, field);

  function send(now: boolean, at?: string) {
    if (isBlank(editor.draft.getState())) return;
    onSent();
    run(async () => {
      checkSendable(editor.draft.getState());
      const behind = now || at ? undefined : queue.findLast((it) => !it.reason && !it.at)?.id;
      await editor.send(now, behind, at);
    });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    const now = event.ctrlKey || event.metaKey;
    if (!now && !event.shiftKey && suggestions.onKey(event.key)) return event.preventDefault();
    if (!isSendKey(event)) return;
    event.preventDefault();
    send(now);
  }

  function attach(files: Iterable<File>, event?: { preventDefault(): void }) {
    const picked = [...files];
    if (!picked.length) return;
    event?.preventDefault();
    run(() => attachAll(editor, picked));
  }

  // If the workspace is gone, the composer stays while it has a draft, so that the user can copy the text.
  if (orphaned && blank) return <p className="read-only soft">{t("worktree.gone")}</p>;
  return (
    <div
      className="composer"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer.files, event)}
    >
      <Suggestions id={listId} {...suggestions} />
      <Problem error={error ?? (orphaned && t("worktree.gone"))} />
      <div className="paper">
        <Files files={draft.attachments} editor={editor} />
        <textarea
          ref={field}
          rows={1}
          autoFocus={hasKeyboard()}
          aria-label={t("composer.label")}
          aria-autocomplete="list"
          aria-controls={suggestions.items.length ? listId : undefined}
          aria-activedescendant={suggestions.items[suggestions.active] ? `${listId}-${suggestions.active}` : undefined}
          placeholder={working ? t("composer.queuePlaceholder") : t("composer.placeholder", { agent })}
          value={draft.text}
          onChange={({ target }) => {
            editor.edit({ text: target.value });
            setCaret(target.selectionStart);
            if (target.value.startsWith("/") && !draft.text.startsWith("/")) wake();
          }}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={(event) => attach(event.clipboardData.files, pastesOnlyFiles(event) ? event : undefined)}
        />
        <div className="tools">
          <FilePicker icon={Paperclip} label={t("composer.attach")} onFiles={attach} />
          <div className="grow">{chat && <Choices chat={chat} offers={offers} wake={wake} />}</div>
          {!blank && <SendLater onSend={(at) => send(false, at)} />}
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
        </div>
      </div>
    </div>
  );
}
