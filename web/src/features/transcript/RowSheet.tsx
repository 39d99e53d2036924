// Shows the sheet that a row has opened. The virtual list unmounts rows, so a row cannot hold its own sheet.

import { useStore } from "zustand";
import type { TranscriptView } from "../../core/sync/transcript";
import { LazyUndoSheet } from "../review/UndoButton";
import { useTranscriptScope } from "./context";
import { RecordSheet } from "./RecordMenu";

export function RowSheet({ view }: { view: TranscriptView }) {
  const scope = useTranscriptScope();
  const sheet = useStore(scope.sheet);
  const close = () => scope.showSheet(undefined);
  if (!sheet) return null;
  if (sheet.type === "undo") {
    const onDone = () => scope.undos.setState((count) => count + 1);
    return <LazyUndoSheet conversation={scope.conversation} target={sheet.target} onDone={onDone} onClose={close} />;
  }
  // The record may have grown or been deleted since the sheet opened, or be no longer loaded.
  const entry = view.entries[sheet.entry.record.order - view.first] ?? sheet.entry;
  return entry.record.kind !== "deleted" && <RecordSheet key={entry.record.order} entry={entry} onClose={close} />;
}
