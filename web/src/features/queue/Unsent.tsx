// Lists the outbox messages that the host has not yet accepted.

import { Pencil, Trash2 } from "lucide-react";
import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useConnection, useHost, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { explainRefusal } from "../../core/i18n/explain";
import type { ChatState, Code, ConversationId } from "../../core/protocol/types";
import { dropFiles } from "../../core/storage/drafts";
import type { Outgoing } from "../../core/storage/shapes";
import type { DraftEditor } from "../../core/sync/draft";
import { canTakeBack, isBehindHold } from "../../core/sync/outbox";
import { CopyButton } from "../../ui/Copy";
import { IconButton } from "../../ui/IconButton";
import { Confirm } from "../../ui/Sheet";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { Preview, Quoted } from "./Preview";

interface Props {
  conversation: ConversationId;
  /** The composer's draft. Without it, a message offers Copy instead of moving back to the composer. */
  editor?: DraftEditor;
  chat?: ChatState;
}

export function Unsent({ conversation, editor, chat }: Props) {
  // The queue can show a message just before the reply that removes it from the outbox.
  const accepted = (id: string) => chat?.running === id || chat?.queue.some((queued) => queued.id === id);
  const { outbox } = useHost();
  const messages = useStore(outbox.messages).filter((it) => it.conversation === conversation && !accepted(it.id));
  const waits = messages.some(isBehindHold);
  // Flush at once when the queue is resumed. The outbox's own retry would take several seconds.
  useEffect(() => {
    if (waits) outbox.flush();
  }, [outbox, waits, chat?.blocked]);
  if (!messages.length) return null;
  return (
    <ol className="card unsent" aria-label={t("outbox.title")}>
      {messages.map((message) => (
        <Row key={message.id} message={message} editor={editor} />
      ))}
    </ol>
  );
}

function statusOf({ held, tried, epoch }: Outgoing, online: boolean, hostEpoch?: string): string {
  if (!held) return t(online ? "outbox.sending" : tried ? "outbox.unsure" : "outbox.waiting");
  // A new log also ends the device's access. Prefer the warning that the message may already have run.
  if (held.code === "access" && epoch !== hostEpoch) return t("outbox.epoch");
  if (held.code === "epoch" || held.code === "access" || held.code === "file" || held.code === "behind")
    return t(`outbox.${held.code}`);
  return t("outbox.refused", { reason: explainRefusal(held.code as Code, held.message) });
}

function Row({ message, editor }: { message: Outgoing; editor?: DraftEditor }) {
  const { outbox, storage } = useHost();
  const online = useOnline();
  const { run, busy } = useAction("toast");
  const { welcome } = useConnection();
  const [discarding, setDiscarding] = useState(false);
  const takeBack = async (then: () => unknown) =>
    (await outbox.takeBack(message)) ? then() : toast(t("outbox.tooLate"));
  return (
    <li className="waiting" data-held={message.held !== null}>
      <Preview message={message} status={statusOf(message, online, welcome?.epoch)} />
      {canTakeBack(message) && (message.held !== null || !online) && (
        <fieldset disabled={busy}>
          {message.held && (
            <button className="button small quiet" data-guarded onClick={() => run(() => outbox.release(message))}>
              {t(isBehindHold(message) ? "outbox.ahead" : "outbox.again")}
            </button>
          )}
          {editor ? (
            <IconButton
              icon={Pencil}
              label={t("queue.toComposer")}
              data-guarded
              onClick={() => run(() => takeBack(() => editor.restore(message)))}
            />
          ) : (
            <CopyButton text={message.text} />
          )}
          <IconButton icon={Trash2} label={t("outbox.discard")} data-guarded onClick={() => setDiscarding(true)} />
        </fieldset>
      )}
      {discarding && (
        <Confirm
          title={t("outbox.discardTitle")}
          verb={t("outbox.discard")}
          act={() => takeBack(() => dropFiles(storage, message.attachments))}
          more={<Quoted text={message.text} />}
          onClose={() => setDiscarding(false)}
        >
          {t("outbox.discardHint")}
        </Confirm>
      )}
    </li>
  );
}
