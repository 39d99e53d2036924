// Lists the outbox messages that the host has not yet accepted.

import { Pencil, Trash2, X } from "lucide-react";
import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useConnection, useHost, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { explainRefusal } from "../../core/i18n/explain";
import { dateAndTime, size } from "../../core/i18n/format";
import type { ChatState, Code, ConversationId } from "../../core/protocol/types";
import type { Outgoing } from "../../core/storage/shapes";
import type { DraftEditor } from "../../core/sync/draft";
import { hasMissedTime, isBehindHold } from "../../core/sync/outgoing";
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
  const messages = useStore(outbox.messages).filter(
    (it) => it.conversation === conversation && (it.withdrawn ?? !accepted(it.id)),
  );
  const waits = messages.some(isBehindHold);
  // Flush at once when the queue is resumed. The outbox's own retry would take several seconds.
  useEffect(() => {
    if (waits) outbox.flush();
  }, [outbox, waits, chat?.blocked]);
  if (!messages.length) return null;
  const next = messages.find(({ held, withdrawn }) => !held && !withdrawn);
  return (
    <ol className="card unsent" aria-label={t("outbox.title")}>
      {messages.map((message) =>
        message.withdrawn ? (
          <Withdrawn key={message.id} message={message} />
        ) : (
          <Row key={message.id} message={message} editor={editor} isNext={message === next} />
        ),
      )}
    </ol>
  );
}

export function statusOf(message: Outgoing, online: boolean, hostEpoch?: string): string {
  const { held, tried, epoch } = message;
  if (!held) return t(online ? "outbox.sending" : tried ? "outbox.unsure" : "outbox.waiting");
  // A new log also ends the device's access. Prefer the warning that the message may already have run.
  if (held.code === "access" && epoch !== hostEpoch) return t("outbox.epoch");
  if (held.code === "repeat") return t("outbox.repeat");
  if (held.code === "epoch" || held.code === "access" || held.code === "file" || held.code === "behind")
    return t(`outbox.${held.code}`);
  if (held.code === "bad_request" && hasMissedTime(message)) return t("later.missed");
  return t("outbox.refused", { reason: explainRefusal(held.code as Code, held.message) });
}

/** A cancelled message that the host may have. It stays until the host confirms, or to say that it was too late. */
function Withdrawn({ message }: { message: Outgoing }) {
  const { outbox } = useHost();
  const { run } = useAction("toast");
  const { held } = message;
  const status = t(!held ? "outbox.withdrawing" : held.code === "late" ? "outbox.late" : "outbox.notWithdrawn");
  return (
    <li className="waiting" data-held={held !== null}>
      <Preview message={message} status={status} />
      {held && <IconButton icon={X} label={t("action.dismiss")} onClick={() => run(() => outbox.takeBack(message))} />}
    </li>
  );
}

function Row({ message, editor, isNext }: { message: Outgoing; editor?: DraftEditor; isNext: boolean }) {
  const { outbox } = useHost();
  const online = useOnline();
  const { run, busy } = useAction("toast");
  const { welcome } = useConnection();
  const [discarding, setDiscarding] = useState(false);
  const { held, attachments } = message;
  const total = attachments.reduce((sum, file) => sum + file.size, 0);
  const stored = useStore(outbox.uploads.stored, (all) => attachments.reduce((sum, { id }) => sum + (all[id] ?? 0), 0));
  const uploading = !held && !message.tried && stored < total;
  const waits = !held && !isNext;
  const timed = !held && message.at && t("later.queued", { time: dateAndTime(message.at) });

  function status() {
    if (online && waits) return t("outbox.inTurn");
    if (online && uploading) return t("outbox.uploading", { done: size(stored), size: size(total) });
    return statusOf(message, online, welcome?.epoch);
  }
  async function edit(editor: DraftEditor) {
    if (await outbox.takeBack(message)) editor.restore(message);
    else toast(t("outbox.tooLate"));
  }
  async function discard() {
    if (!(await outbox.discard(message))) toast(t("outbox.tooLate"));
  }

  return (
    <li className="waiting" data-held={held !== null}>
      <Preview message={message} status={timed ? `${status()} · ${timed}` : status()}>
        {uploading && <progress aria-label={t("outbox.upload")} max={total} value={stored} />}
      </Preview>
      <fieldset disabled={busy}>
        {held && (
          <button className="button small quiet" data-guarded onClick={() => run(() => outbox.release(message))}>
            {t(isBehindHold(message) ? "outbox.ahead" : "outbox.again")}
          </button>
        )}
        {waits && (
          <button className="button small quiet" data-guarded onClick={() => run(() => outbox.sendAhead(message))}>
            {t("outbox.ahead")}
          </button>
        )}
        {editor ? (
          <IconButton
            icon={Pencil}
            label={t("queue.toComposer")}
            data-guarded
            onClick={() => run(() => edit(editor))}
          />
        ) : (
          <CopyButton text={message.text} />
        )}
        <IconButton icon={Trash2} label={t("outbox.discard")} data-guarded onClick={() => setDiscarding(true)} />
      </fieldset>
      {discarding && (
        <Confirm
          title={t("outbox.discardTitle")}
          verb={t("outbox.discard")}
          act={discard}
          more={<Quoted text={message.text} />}
          onClose={() => setDiscarding(false)}
        >
          {t("outbox.discardHint")}
        </Confirm>
      )}
    </li>
  );
}
