// The page for a conversation that was deleted elsewhere. It shows this device's unsent messages and draft.

import { useEffect } from "react";
import { useStore } from "zustand";
import { useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId } from "../../core/protocol/types";
import { Unsent } from "../queue/Unsent";
import { UnsentComments } from "../review/UnsentComments";
import type { DraftEditor } from "../../core/sync/draft";
import { Empty, Page } from "../../ui/Page";

export function Gone({ conversation, editor }: { conversation: ConversationId; editor: DraftEditor }) {
  const { text } = useStore(editor.draft);
  const { formDrafts, storage } = useHost();
  useEffect(() => {
    for (const draft of formDrafts.of(conversation)) storage.attempt(formDrafts.moveToComposer(draft));
  }, [formDrafts, storage, conversation]);
  return (
    <Page title={t("list.title")}>
      <Empty title={t("chat.gone")} hint={t("chat.goneHint")} />
      <Unsent conversation={conversation} />
      <UnsentComments conversation={conversation} gone />
      {text && (
        <div className="stack">
          <label className="field">
            <span className="label">{t("chat.draft")}</span>
            <textarea className="input" rows={4} readOnly value={text} />
          </label>
          <button className="button danger" onClick={() => editor.discard()}>
            {t("outbox.discard")}
          </button>
        </div>
      )}
    </Page>
  );
}
