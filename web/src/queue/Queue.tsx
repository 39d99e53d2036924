// The messages that the host has accepted and not yet started.

import { Pencil, Play, X } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useOnline } from "../app/host";
import { t } from "../i18n";
import type { ChatState, QueuedMessage } from "../protocol/types";
import type { DraftEditor } from "../sync/draft";
import { IconButton } from "../ui/IconButton";
import { useAction } from "../ui/useAction";
import { EditQueued } from "./EditQueued";
import { Preview } from "./Preview";
import "./queue.css";

export function Queue({ chat, editor }: { chat: ChatState; editor: DraftEditor }) {
  // Kept here, so that an edit in progress outlives its message's place in the queue.
  const [editing, setEditing] = useState<QueuedMessage>();
  const [online, change, { run, busy }] = [useOnline(), useChange(), useAction("toast")];
  const writes = useCan("chat.edit", "agent");
  const resumable = chat.queue.some(({ reason }) => reason && reason !== "revoked");
  return (
    <>
      {chat.queue.length > 0 && (
        <section className="card queue" aria-label={t("queue.title")}>
          <ol className="queued">
            {chat.queue.map((message) => (
              <Queued key={message.id} chat={chat} message={message} onEdit={() => setEditing(message)} />
            ))}
          </ol>
          {resumable && writes && (
            <button
              className="button quiet"
              data-guarded
              disabled={!online || busy}
              onClick={() => run(() => change("chat.resume", { conversation: chat.id }))}
            >
              <Play />
              {t("queue.resume")}
            </button>
          )}
        </section>
      )}
      {editing && (
        <EditQueued conversation={chat.id} message={editing} editor={editor} onClose={() => setEditing(undefined)} />
      )}
    </>
  );
}

function Queued({ chat, message, onEdit }: { chat: ChatState; message: QueuedMessage; onEdit: () => void }) {
  const [online, change, { run, busy }] = [useOnline(), useChange(), useAction("toast")];
  const writes = useCan("chat.edit", "agent");
  const { reason } = message;
  const target = { conversation: chat.id, message: message.id };
  const waitsForTurn = message.urgent && !reason && chat.running !== null;
  const nextAnyway = !reason && !chat.running && chat.queue[0] === message;
  const sendNow = () => change("chat.send_now", { ...target, stop: waitsForTurn });
  return (
    <li className="waiting" data-held={reason !== null}>
      <Preview
        message={message}
        status={reason ? t(`block.${reason}`) : t(waitsForTurn ? "queue.urgent" : "queue.queued")}
      />
      {writes && (
        <fieldset disabled={!online || busy}>
          {!nextAnyway && (
            <button className="button small quiet" data-guarded onClick={() => run(sendNow)}>
              {t(waitsForTurn ? "queue.stopAndSend" : "queue.now")}
            </button>
          )}
          <IconButton icon={Pencil} label={t("queue.edit")} onClick={onEdit} />
          <IconButton
            icon={X}
            label={t("queue.remove")}
            data-guarded
            onClick={() => run(() => change("chat.unqueue", target))}
          />
        </fieldset>
      )}
    </li>
  );
}
