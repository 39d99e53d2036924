// Edits a queued message. The edit is kept as a draft until it is saved. The host refuses it if the message
// has started.

import { useState } from "react";
import { useChange, useConnection, useHost, useOverview, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId, QueuedMessage } from "../../core/protocol/types";
import { BLANK } from "../../core/storage/drafts";
import { withTypedMentions } from "../../core/sync/mentions";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";

interface Props {
  conversation: ConversationId;
  message: QueuedMessage;
  /** Whether the message has left the queue. Closing then moves the edit to the composer. */
  gone: boolean;
  onClose: () => void;
}

export function EditQueued({ conversation, message, gone, onClose }: Props) {
  const { formDrafts } = useHost();
  const change = useChange();
  const { link } = useConnection();
  const workspace = useOverview().conversations?.find(({ id }) => id === conversation)?.workspace;
  const { run, busy, error } = useAction();
  const target = { conversation, message: message.id };
  const whole = useQuery("chat.message", message.cut ? target : null);
  const [typed, setTyped] = useState(() => formDrafts.all.getState().get(message.id)?.text);
  // A truncated message is editable only once fully fetched, because saving it would lose the rest.
  const original = (message.cut ? whole.value?.text : message.text) ?? undefined;
  const text = typed ?? original;

  function type(next: string) {
    setTyped(next);
    if (next === original) formDrafts.discard(message.id);
    else formDrafts.save({ id: message.id, conversation, kind: "queued", text: next });
  }

  function finish() {
    formDrafts.discard(message.id);
    onClose();
  }

  async function save(text: string) {
    const mentions = link && workspace ? await withTypedMentions(link, workspace, { ...BLANK, text }) : [];
    await change("chat.edit", { ...target, text, mentions });
    finish();
  }

  return (
    <Sheet title={t("queue.editTitle")} onClose={onClose}>
      <Form submit={() => text !== undefined && run(() => save(text))}>
        <textarea
          className="input"
          rows={6}
          aria-label={t("queue.editTitle")}
          placeholder={text === undefined ? t(whole.value ? "outbox.tooLate" : "app.loading") : undefined}
          readOnly={text === undefined || busy}
          value={text ?? ""}
          onChange={(event) => type(event.target.value)}
        />
        <Problem error={error ?? whole.error} />
        <div className="actions fill">
          {text !== original && (
            <button type="button" className="button danger" disabled={busy} onClick={finish}>
              {t("queue.discardEdit")}
            </button>
          )}
          {error !== undefined && gone && text !== original && (
            <button type="button" className="button" onClick={onClose}>
              {t("queue.toComposer")}
            </button>
          )}
          <button className="button primary" disabled={busy || text === undefined}>
            {t("action.save")}
          </button>
        </div>
      </Form>
    </Sheet>
  );
}
