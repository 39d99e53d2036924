// Completes a slash command at the start of a message, and a file's name after an @.

import { useState, type RefObject } from "react";
import { flushSync } from "react-dom";
import { useStore } from "zustand";
import { useQuery } from "../host/hooks";
import type { SlashCommand, WorkspaceId } from "../../core/protocol/types";
import type { DraftEditor } from "../../core/sync/draft";
import { mentionsIn } from "../../core/sync/mentions";

const MAX_SUGGESTIONS = 50;
/** How many characters before the caret are searched for the current word. */
const MAX_WORD = 200;

export interface Suggestion {
  text: string;
  hint?: string;
  description?: string;
  mention?: string;
}

interface Choice {
  word: string;
  /** The row that the arrow keys have reached. */
  chosen?: number;
  dismissed?: boolean;
}

interface Source {
  editor: DraftEditor;
  field: RefObject<HTMLTextAreaElement | null>;
  caret: number;
  setCaret: (caret: number) => void;
  workspace?: WorkspaceId;
  commands?: SlashCommand[];
}

export function useSuggestions({ editor, field, caret, setCaret, workspace, commands = [] }: Source) {
  const draft = useStore(editor.draft);
  const word = /\S*$/.exec(draft.text.slice(Math.max(0, caret - MAX_WORD), caret))?.[0] ?? "";
  const start = caret - word.length;
  const query = word.slice(1).toLowerCase();
  const files = useQuery("workspace.find", workspace && word.startsWith("@") ? { workspace, query } : null).value ?? [];
  // The highlight and a dismissal apply to one word, and reset when it changes.
  const [choice, setChoice] = useState<Choice>({ word });
  const { chosen, dismissed }: Choice = choice.word === word ? choice : { word };

  let found: Suggestion[] = [];
  if (word.startsWith("@")) found = files.map((path) => ({ text: `@${path}`, mention: path }));
  if (word.startsWith("/") && start === 0) found = commands.map(({ name, ...rest }) => ({ text: `/${name}`, ...rest }));
  const items = dismissed
    ? []
    : found.filter(({ text }) => text.toLowerCase().includes(query)).slice(0, MAX_SUGGESTIONS);
  // Enter accepts the highlighted row, or sends the message if there is none. A word such as `@types` may be
  // meant literally, so only a partly typed command is highlighted automatically.
  const firstMatch = items.findIndex(({ text }) => text.startsWith(word));
  const active = chosen ?? (word.startsWith("/") && !items.some(({ text }) => text === word) ? firstMatch : -1);

  function pick({ text, mention }: Suggestion) {
    const head = `${draft.text.slice(0, start)}${text} `;
    const mentions = [...new Set([...mentionsIn(draft), ...(mention ? [mention] : [])])];
    flushSync(() => editor.edit({ text: head + draft.text.slice(caret), mentions }));
    field.current?.setSelectionRange(head.length, head.length);
    setCaret(head.length);
  }

  /** Returns whether the suggestion list handled the key. */
  function onKey(key: string): boolean {
    if (!items.length) return false;
    const item = items[active] ?? (key === "Tab" ? items[0] : undefined);
    if (key === "ArrowDown") setChoice({ word, chosen: (active + 1) % items.length });
    else if (key === "ArrowUp") setChoice({ word, chosen: (active > 0 ? active : items.length) - 1 });
    else if (key === "Escape") setChoice({ word, dismissed: true });
    else if (item && (key === "Enter" || key === "Tab")) pick(item);
    else return false;
    return true;
  }

  // A highlight or a dismissal must not come back when the same word is typed again later.
  if (choice.word !== word && (choice.dismissed || choice.chosen !== undefined)) setChoice({ word });
  return { items, active, pick, onKey };
}
