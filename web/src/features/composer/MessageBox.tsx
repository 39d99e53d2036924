// The box in which a message is written: its text, files and suggestions, and a row of controls.

import { Paperclip } from "lucide-react";
import { useId, useLayoutEffect, useState, type KeyboardEvent, type ReactNode, type RefObject } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import type { SlashCommand, WorkspaceId } from "../../core/protocol/types";
import type { DraftEditor } from "../../core/sync/draft";
import { FilePicker } from "../../ui/FilePicker";
import { Problem } from "../../ui/Page";
import { Files } from "./Files";
import { hasKeyboard, isComposing, isSendKey, pastesOnlyFiles } from "./input";
import { Suggestions } from "./Suggestions";
import { useSuggestions } from "./useSuggestions";
import "./composer.css";

interface Props {
  className: string;
  editor: DraftEditor;
  field: RefObject<HTMLTextAreaElement | null>;
  rows: number;
  label: string;
  placeholder: string;
  /** The workspace whose files are suggested after an @. */
  workspace?: WorkspaceId;
  commands?: SlashCommand[];
  error: unknown;
  /** Shown above the files and the text. */
  header?: ReactNode;
  /** The controls that follow the Attach button. */
  children: ReactNode;
  onType: (text: string) => void;
  onFiles: (files: File[]) => void;
  /** `now` is true if Ctrl or Command was held. */
  onSendKey: (now: boolean) => void;
}

export function MessageBox(props: Props) {
  const { className, editor, field, rows, label, placeholder, workspace, commands, error, header, children } = props;
  const { onType, onFiles, onSendKey } = props;
  const draft = useStore(editor.draft);
  const listId = useId();
  const [caret, setCaret] = useState(0);
  const suggestions = useSuggestions({ editor, field, caret, setCaret, workspace, commands });

  useLayoutEffect(() => {
    field.current?.style.setProperty("height", "auto");
    field.current?.style.setProperty("height", `${field.current.scrollHeight}px`);
  }, [field, draft.text]);

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    const now = event.ctrlKey || event.metaKey;
    if (!now && !event.shiftKey && suggestions.onKey(event.key)) return event.preventDefault();
    if (!isSendKey(event)) return;
    event.preventDefault();
    onSendKey(now);
  }

  function attach(files: Iterable<File>, event?: { preventDefault(): void }) {
    const picked = [...files];
    if (!picked.length) return;
    event?.preventDefault();
    onFiles(picked);
  }

  return (
    <div
      className={className}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer.files, event)}
    >
      <Suggestions id={listId} {...suggestions} />
      <Problem error={error} />
      <div className="paper">
        {header}
        <Files files={draft.attachments} editor={editor} />
        <textarea
          ref={field}
          rows={rows}
          autoFocus={hasKeyboard()}
          aria-label={label}
          aria-autocomplete="list"
          aria-controls={suggestions.items.length ? listId : undefined}
          aria-activedescendant={suggestions.items[suggestions.active] ? `${listId}-${suggestions.active}` : undefined}
          placeholder={placeholder}
          value={draft.text}
          onChange={({ target }) => {
            editor.edit({ text: target.value });
            setCaret(target.selectionStart);
            onType(target.value);
          }}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={(event) => attach(event.clipboardData.files, pastesOnlyFiles(event) ? event : undefined)}
        />
        <div className="tools">
          <FilePicker icon={Paperclip} label={t("composer.attach")} onFiles={attach} />
          {children}
        </div>
      </div>
    </div>
  );
}
