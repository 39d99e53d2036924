// The button that undoes a turn, or brings back one that was undone, and the sheet that it leads to.

import { Redo2, Undo2 } from "lucide-react";
import { lazy, Suspense, type ComponentProps } from "react";
import { useCan } from "../host/hooks";
import { t } from "../../core/i18n";
import type { UndoTarget } from "../../core/protocol/types";

const UndoSheet = lazy(() => import("./UndoSheet"));

export function LazyUndoSheet(props: ComponentProps<typeof UndoSheet>) {
  return (
    <Suspense>
      <UndoSheet {...props} />
    </Suspense>
  );
}

interface Props {
  turn: number;
  /** The number of the undo that took the turn back. */
  undone: number | null;
  className: string;
  /** Opens the sheet. Its target stays fixed, even if another device undoes the turn meanwhile. */
  onChoose: (target: UndoTarget) => void;
}

export function UndoButton({ turn, undone, className, onChoose }: Props) {
  if (!useCan("turn.undo", "write")) return null;
  const action = undone === null ? "undo" : "redo";
  return (
    <button
      className={className}
      aria-label={t(`undo.${action}Turn`, { turn })}
      onClick={() => onChoose(undone === null ? { type: "turn", turn } : { type: "undo", undo: undone })}
    >
      {undone === null ? <Undo2 /> : <Redo2 />}
      {t(`undo.${action}`)}
    </button>
  );
}
