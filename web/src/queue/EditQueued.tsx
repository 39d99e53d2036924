// Edits a queued message. If it starts first, the host refuses and the new text stays here.

import { useState } from "react";
import { useChange, useQuery } from "../app/host";
import { t } from "../i18n";
import type { ConversationId, QueuedMessage } from "../protocol/types";
import { BLANK } from "../storage/drafts";
import type { DraftEditor } from "../sync/draft";
import { Form } from "../ui/Form";
import { Problem } from "../ui/Page";
import { Sheet } from "../ui/Sheet";
import { useAction } from "../ui/useAction";

interface Props {
  conversation: ConversationId;
  message: QueuedMessage;
  editor: DraftEditor;
  onClose: () => void;
}

export function EditQueued({ conversation, message, editor, onClose }: Props) {
  const target = { conversation, message: message.id };
  const whole = useQuery("chat.message", message.cut ? target : null);
  const [typed, setTyped] = useState<string>();
  const [change, { run, busy, error }] = [useChange(), useAction()];
  // Saving a cut text would lose the rest of it.
  const text = typed ?? (message.cut ? whole.value?.text : message.text) ?? undefined;

  function toComposer() {
    editor.restore({ ...BLANK, text: text ?? "" });
    onClose();
  }

  return (
    <Sheet title={t("queue.editTitle")} onClose={onClose}>
      <Form submit={() => text !== undefined && run(() => change("chat.edit", { ...target, text }).then(onClose))}>
        <textarea
          className="input"
          rows={6}
          aria-label={t("queue.editTitle")}
          placeholder={text === undefined ? t(whole.value ? "outbox.tooLate" : "app.loading") : undefined}
          readOnly={text === undefined}
          value={text ?? ""}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Problem error={error ?? whole.error} />
        <div className="actions fill">
          {error !== undefined && (
            <button type="button" className="button" onClick={toComposer}>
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
