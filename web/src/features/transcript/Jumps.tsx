// The buttons and keys that go to the previous prompt, the next prompt and the end.

import { ArrowDownToLine, ChevronDown, ChevronUp } from "lucide-react";
import { useEffect } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import { IconButton } from "../../ui/IconButton";
import type { Scroller } from "./scroller";

export function Jumps({ scroller }: { scroller: Scroller }) {
  const atEnd = useStore(scroller.atEnd);
  const overflows = useStore(scroller.overflows);
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const { altKey, ctrlKey, metaKey, shiftKey, key, target, defaultPrevented } = event;
      if (!altKey || ctrlKey || metaKey || shiftKey || !["ArrowUp", "ArrowDown"].includes(key)) return;
      if (defaultPrevented || usesArrows(target)) return;
      event.preventDefault();
      scroller.toPrompt(key === "ArrowUp" ? "previous" : "next");
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [scroller]);

  return (
    <div className="jumps" data-at-end={atEnd} data-needed={overflows}>
      <IconButton
        icon={ChevronUp}
        label={t("transcript.previous")}
        title={`${t("transcript.previous")} (Alt+↑)`}
        aria-keyshortcuts="Alt+ArrowUp"
        onClick={() => scroller.toPrompt("previous")}
      />
      <IconButton
        icon={ChevronDown}
        label={t("transcript.next")}
        title={`${t("transcript.next")} (Alt+↓)`}
        aria-keyshortcuts="Alt+ArrowDown"
        onClick={() => scroller.toPrompt("next")}
      />
      <IconButton icon={ArrowDownToLine} label={t("transcript.latest")} onClick={() => scroller.toLatest()} />
    </div>
  );
}

/** These keys move the caret in a text, open a menu, and belong to the program in a terminal. */
function usesArrows(target: EventTarget | null): boolean {
  if (target instanceof HTMLTextAreaElement && target.value) return true;
  return target instanceof Element && target.closest("dialog, select, .tool-panel") !== null;
}
