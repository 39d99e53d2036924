// The button that undoes a turn, or brings back one that was undone.

import { Redo2, Undo2 } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useCan } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId, UndoTarget } from "../../core/protocol/types";

const UndoSheet = lazy(() => import("./UndoSheet"));

interface Props {
  conversation: ConversationId;
  turn: number;
  /** The number of the undo that took the turn back. */
  undone: number | null;
  className: string;
  onDone: () => void;
}

export function UndoButton({ conversation, turn, undone, className, onDone }: Props) {
  // The target is fixed when the sheet opens, even if another device undoes the turn meanwhile.
  const [target, setTarget] = useState<UndoTarget>();
  if (!useCan("turn.undo", "write")) return null;
  const action = undone === null ? "undo" : "redo";
  return (
    <>
      <button
        className={className}
        aria-label={t(`undo.${action}Turn`, { turn })}
        onClick={() => setTarget(undone === null ? { type: "turn", turn } : { type: "undo", undo: undone })}
      >
        {undone === null ? <Undo2 /> : <Redo2 />}
        {t(`undo.${action}`)}
      </button>
      {target && (
        <Suspense>
          <UndoSheet conversation={conversation} target={target} onDone={onDone} onClose={() => setTarget(undefined)} />
        </Suspense>
      )}
    </>
  );
}
