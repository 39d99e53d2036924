// Completes a slash command at the start of a message, and a file's name after an @.

import { useState, type RefObject } from "react";
import { flushSync } from "react-dom";
import { useStore } from "zustand";
import { useQuery } from "../app/host";
import type { SlashCommand, WorkspaceId } from "../protocol/types";
import { mentionsIn, type DraftEditor } from "../sync/draft";

const MAX_SUGGESTIONS = 50;
/** How far back from the caret a word is looked for. */
const MAX_WORD = 200;

export interface Suggestion {
  text: string;
  hint?: string;
  description?: string;
  mention?: string;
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
  const [start, query] = [caret - word.length, word.slice(1).toLowerCase()];
  const files = useQuery("workspace.find", workspace && word.startsWith("@") ? { workspace, query } : null).value ?? [];
  // Both the highlight and a dismissal belong to one word, and lapse when it changes.
  const [choice, setChoice] = useState({ word, active: 0, dismissed: false });
  const { active, dismissed } = choice.word === word ? choice : { active: 0, dismissed: false };

  let found: Suggestion[] = [];
  if (word.startsWith("@")) found = files.map((path) => ({ text: `@${path}`, mention: path }));
  if (word.startsWith("/") && start === 0) found = commands.map(({ name, ...rest }) => ({ text: `/${name}`, ...rest }));
  const items = dismissed
    ? []
    : found.filter(({ text }) => text.toLowerCase().includes(query)).slice(0, MAX_SUGGESTIONS);

  function pick({ text, mention }: Suggestion) {
    const head = `${draft.text.slice(0, start)}${text} `;
    const mentions = [...new Set([...mentionsIn(draft), ...(mention ? [mention] : [])])];
    flushSync(() => editor.edit({ text: head + draft.text.slice(caret), mentions }));
    field.current?.setSelectionRange(head.length, head.length);
    setCaret(head.length);
  }

  /** Whether the key was meant for the list. */
  function onKey(key: string): boolean {
    const item = items[active];
    if (!item) return false;
    const step = key === "ArrowDown" ? 1 : key === "ArrowUp" ? items.length - 1 : undefined;
    if (step !== undefined) setChoice({ word, active: (active + step) % items.length, dismissed });
    else if (key === "Escape") setChoice({ word, active, dismissed: true });
    else if (key === "Enter" || key === "Tab") pick(item);
    else return false;
    return true;
  }

  // A dismissal must not come back to life when the same word is typed again later.
  if (choice.word !== word && choice.dismissed) setChoice({ word, active: 0, dismissed: false });
  return { items, active, pick, onKey };
}
