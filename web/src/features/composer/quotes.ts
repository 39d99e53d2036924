// Carries a quotation from elsewhere on the page to a conversation's composer.

import { useEffect, useEffectEvent, type RefObject } from "react";
import { replaceRoute } from "../../core/navigation/route";
import type { ConversationId } from "../../core/protocol/types";
import type { DraftEditor } from "../../core/sync/draft";

const composers = new Map<ConversationId, (text: string) => void>();

export const quote = (conversation: ConversationId, text: string) => composers.get(conversation)?.(text);

/** Adds each quotation to the draft, and puts the caret after it. */
export function useQuotes(id: ConversationId, editor: DraftEditor, field: RefObject<HTMLTextAreaElement | null>) {
  const take = useEffectEvent((quoted: string) => {
    const before = editor.draft.getState().text.trimEnd();
    editor.edit({ text: before ? `${before}\n\n${quoted}` : quoted });
    const textarea = field.current;
    if (!textarea) return;
    const resume = () =>
      requestAnimationFrame(() => {
        textarea.focus();
        textarea.setSelectionRange(textarea.value.length, textarea.value.length);
        textarea.scrollTo({ top: textarea.scrollHeight });
      });
    if (getComputedStyle(textarea).visibility === "visible") return void resume();
    // On a narrow screen the tool panel covers the conversation, so close it first.
    addEventListener("hashchange", resume, { once: true });
    replaceRoute({ page: "conversation", id });
  });
  useEffect(() => {
    composers.set(id, (quoted) => take(quoted));
    return () => void composers.delete(id);
  }, [id]);
}
