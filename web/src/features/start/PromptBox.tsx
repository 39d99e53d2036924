// The box for a new conversation's first prompt, with the Start button.

import { useRef } from "react";
import { attachAll } from "../composer/checks";
import { MessageBox } from "../composer/MessageBox";
import { t } from "../../core/i18n";
import { isBlank } from "../../core/storage/drafts";
import type { DraftEditor } from "../../core/sync/draft";
import { useAction } from "../../ui/useAction";
import type { Plan } from "./usePlan";

interface Props {
  editor: DraftEditor;
  plan: Plan;
  onType: () => void;
  /** Missing while the conversation cannot be started. */
  onStart?: () => void;
}

export function PromptBox({ editor, plan, onType, onStart }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const { run, error } = useAction();
  const agent = plan.available.find(({ name }) => name === plan.agent)?.title;
  return (
    <MessageBox
      className="first-prompt"
      editor={editor}
      field={field}
      rows={3}
      label={t("start.prompt")}
      placeholder={agent ? t("transcript.empty", { agent }) : t("start.prompt")}
      workspace={plan.place?.id}
      commands={plan.offers?.commands}
      error={error}
      onType={onType}
      onFiles={(files) => run(() => attachAll(editor, files))}
      // Only the button starts a conversation with no prompt, because a stray Enter should not.
      onSendKey={() => isBlank(editor.draft.getState()) || onStart?.()}
    >
      <span className="grow" />
      <button className="button primary" data-guarded disabled={!onStart} onClick={onStart}>
        {t("start.go")}
      </button>
    </MessageBox>
  );
}
