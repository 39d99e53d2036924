// The box for a new conversation's first prompt, with attachments and suggestions, and the Start button.

import { Paperclip } from "lucide-react";
import { useId, useLayoutEffect, useRef, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";
import { attachAll } from "../composer/checks";
import { Files } from "../composer/Files";
import { hasKeyboard, isComposing, isSendKey, pastesOnlyFiles } from "../composer/input";
import { Suggestions } from "../composer/Suggestions";
import { useSuggestions } from "../composer/useSuggestions";
import { t } from "../../core/i18n";
import { isBlank } from "../../core/storage/drafts";
import type { DraftEditor } from "../../core/sync/draft";
import { FilePicker } from "../../ui/FilePicker";
import { Problem } from "../../ui/Page";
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
  const draft = useStore(editor.draft);
  const field = useRef<HTMLTextAreaElement>(null);
  const listId = useId();
  const [caret, setCaret] = useState(0);
  const { run, error } = useAction();
  const suggestions = useSuggestions({
    editor,
    field,
    caret,
    setCaret,
    workspace: plan.place?.id,
    commands: plan.offers?.commands,
  });
  const agent = plan.available.find(({ name }) => name === plan.agent)?.title;

  useLayoutEffect(() => {
    field.current?.style.setProperty("height", "auto");
    field.current?.style.setProperty("height", `${field.current.scrollHeight}px`);
  }, [field, draft.text]);

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey && suggestions.onKey(event.key))
      return event.preventDefault();
    if (!isSendKey(event)) return;
    event.preventDefault();
    // Only the button starts a conversation with no prompt, because a stray Enter should not.
    if (!isBlank(draft)) onStart?.();
  }

  function attach(files: Iterable<File>, event?: { preventDefault(): void }) {
    const picked = [...files];
    if (!picked.length) return;
    event?.preventDefault();
    run(() => attachAll(editor, picked));
  }

  return (
    <div
      className="first-prompt"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer.files, event)}
    >
      <div className="paper">
        <Files files={draft.attachments} editor={editor} />
        <textarea
          ref={field}
          rows={3}
          autoFocus={hasKeyboard()}
          aria-label={t("start.prompt")}
          aria-autocomplete="list"
          aria-controls={suggestions.items.length ? listId : undefined}
          aria-activedescendant={suggestions.items[suggestions.active] ? `${listId}-${suggestions.active}` : undefined}
          placeholder={agent ? t("transcript.empty", { agent }) : t("start.prompt")}
          value={draft.text}
          onChange={({ target }) => {
            editor.edit({ text: target.value });
            setCaret(target.selectionStart);
            onType();
          }}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={(event) => attach(event.clipboardData.files, pastesOnlyFiles(event) ? event : undefined)}
        />
        <div className="tools">
          <FilePicker icon={Paperclip} label={t("composer.attach")} onFiles={attach} />
          <span className="grow" />
          <button className="button primary" data-guarded disabled={!onStart} onClick={onStart}>
            {t("start.go")}
          </button>
        </div>
      </div>
      <Suggestions id={listId} {...suggestions} />
      <Problem error={error} />
    </div>
  );
}
