// Lists the messages that the host has accepted and not yet started.

import { Pencil, Play, X } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useStore } from "zustand";
import { useCan, useChange, useHost, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import type { ChatState, ConversationId, QueuedMessage } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { Confirm } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { ChangeTime } from "../later/ChangeTime";
import { EditQueued } from "./EditQueued";
import { Preview, Quoted } from "./Preview";
import "./queue.css";

interface Props {
  conversation: ConversationId;
  queue: QueuedMessage[];
  /** Missing until the host has answered. Until then, `queue` is the cached one. */
  chat?: ChatState;
}

export function Queue({ conversation, queue, chat }: Props) {
  // This state lives above the rows, so that an open sheet stays when its message leaves the queue.
  const [editing, setEditing] = useState<QueuedMessage>();
  const [removing, setRemoving] = useState<QueuedMessage>();
  const online = useOnline();
  const change = useChange();
  const { run, busy } = useAction("toast");
  const canWrite = useCan("chat.edit", "agent");
  const live = online && chat !== undefined;
  const resumable = queue.some(({ reason }) => reason && reason !== "revoked");
  useOrphanedEdits(chat, editing);
  return (
    <>
      {queue.length > 0 && (
        <section className="card queue" aria-label={t("queue.title")}>
          {!live && <p className="stale soft">{t("queue.lastSeen")}</p>}
          <ol className="queued">
            {queue.map((message) => (
              <Queued
                key={message.id}
                conversation={conversation}
                chat={chat}
                message={message}
                onEdit={() => setEditing(message)}
                onRemove={() => setRemoving(message)}
              />
            ))}
          </ol>
          {resumable && canWrite && (
            <button
              className="button quiet"
              data-guarded
              disabled={!live || busy}
              onClick={() => run(() => change("chat.resume", { conversation }))}
            >
              <Play />
              {t("queue.resume")}
            </button>
          )}
        </section>
      )}
      {editing && (
        <EditQueued
          conversation={conversation}
          message={editing}
          gone={!queue.some(({ id }) => id === editing.id)}
          onClose={() => setEditing(undefined)}
        />
      )}
      {removing && <Remove conversation={conversation} message={removing} onClose={() => setRemoving(undefined)} />}
    </>
  );
}

/** Moves each unsaved edit to the composer once its message has left the queue and its editor is closed. */
function useOrphanedEdits(chat?: ChatState, editing?: QueuedMessage) {
  const { formDrafts, storage } = useHost();
  const online = useOnline();
  const move = useEffectEvent(() => {
    // An offline tab's queue may lack a message that another tab is editing.
    if (!chat || !online) return;
    for (const draft of formDrafts.of(chat.id)) {
      const kept = draft.kind !== "queued" || draft.id === editing?.id || chat.queue.some(({ id }) => id === draft.id);
      if (!kept) storage.attempt(formDrafts.moveToComposer(draft));
    }
  });
  useEffect(() => move(), [chat, editing]);
}

interface RowProps {
  conversation: ConversationId;
  message: QueuedMessage;
}

function Remove({ conversation, message, onClose }: RowProps & { onClose: () => void }) {
  const change = useChange();
  return (
    <Confirm
      title={t("queue.removeTitle")}
      verb={t("queue.remove")}
      act={() => change("chat.unqueue", { conversation, message: message.id })}
      more={<Quoted text={message.text} />}
      onClose={onClose}
    >
      {t("queue.removeHint")}
    </Confirm>
  );
}

function Queued(props: RowProps & { chat?: ChatState; onEdit: () => void; onRemove: () => void }) {
  const { conversation, chat, message, onEdit, onRemove } = props;
  const online = useOnline();
  const change = useChange();
  const { run, busy } = useAction("toast");
  const canWrite = useCan("chat.edit", "agent");
  const unsaved = useStore(useHost().formDrafts.all, (all) => all.has(message.id));
  const { reason, at } = message;
  const waitsForTurn = message.urgent && !reason && chat?.running !== null;
  const nextAnyway = !reason && !at && !chat?.running && chat?.queue[0] === message;
  const sendNow = () => change("chat.send_now", { conversation, message: message.id, stop: waitsForTurn });
  const timed = at && t(message.continuation ? "later.continues" : "later.queued", { time: dateAndTime(at) });
  const status = reason ? t(`block.${reason}`) : (timed ?? t(waitsForTurn ? "queue.urgent" : "queue.queued"));
  return (
    <li className="waiting" data-held={reason !== null || unsaved}>
      <Preview message={message} status={unsaved ? `${status} · ${t("queue.unsaved")}` : status} />
      {canWrite && (
        <fieldset disabled={!online || !chat || busy}>
          {!nextAnyway && (
            <button className="button small quiet" data-guarded onClick={() => run(sendNow)}>
              {t(waitsForTurn ? "queue.stopAndSend" : "queue.now")}
            </button>
          )}
          {at && <ChangeTime conversation={conversation} message={message} />}
          <IconButton icon={Pencil} label={t("queue.edit")} onClick={onEdit} />
          <IconButton icon={X} label={t("queue.remove")} data-guarded onClick={onRemove} />
        </fieldset>
      )}
    </li>
  );
}
