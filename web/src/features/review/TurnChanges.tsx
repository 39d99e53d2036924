// What a finished turn changed, on the line that ends it: the figures, which open its diff, and Undo.

import { useStore } from "zustand";
import { setPlace } from "../changes/place";
import { useCan, useQuery } from "../host/hooks";
import { useTranscriptScope } from "../transcript/context";
import type { Prompt } from "../transcript/layout";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import type { ConversationId, TurnEnding } from "../../core/protocol/types";
import type { Transcript, TranscriptView } from "../../core/sync/transcript";
import { toast } from "../../ui/Toasts";
import { useRoute } from "../../ui/useRoute";
import { Figures } from "./Figures";
import { UndoButton } from "./UndoButton";

interface Props {
  conversation: ConversationId;
  ending: TurnEnding;
  /** The turn's last prompt, which carries its changes. */
  prompt?: Prompt;
}

export function TurnChanges(props: Props) {
  const { transcript } = useTranscriptScope();
  const canRead = useCan("turn.files", "read");
  return transcript && canRead && <Controls transcript={transcript} {...props} />;
}

const lastUndo = ({ entries }: TranscriptView) =>
  entries.findLast(({ record }) => record.kind === "notice" && record.reason === "undone")?.record.order ?? 0;

function Controls({ transcript, conversation, ending, prompt }: Props & { transcript: Transcript }) {
  const route = useRoute();
  // The prompt of a long turn may not be loaded, and one that was deleted carries nothing.
  const undoneAt = useStore(transcript.view, (view) => (prompt ? 0 : lastUndo(view)));
  const scope = useTranscriptScope();
  const undos = useStore(scope.undos);
  const params = prompt ? null : { conversation, order: ending.turn };
  const listed = useQuery("turn.list", params, ending.revision + undoneAt + undos).value?.turns[0];
  const { number: turn, changes } = prompt ?? listed ?? {};
  if (!turn || !changes || route.page !== "conversation") return null;

  const { missing, files, undone } = changes;
  if (missing !== null) {
    return (
      <button className="turn-missing" onClick={() => toast(t("review.missingBecause", { reason: missing }))}>
        {t("review.missing")}
      </button>
    );
  }
  if (!files) return null;
  return (
    <>
      <a
        className="chip turn-changes"
        data-undone={undone !== null}
        href={href({ ...route, tool: "changes" })}
        onClick={() => setPlace(conversation, { view: "turns", turns: turn, file: files === 1 || undefined })}
      >
        <Figures {...changes} />
        {undone !== null && <span className="unseen"> {t("undo.undone")}</span>}
      </a>
      <UndoButton
        className="button small quiet"
        turn={turn}
        undone={undone}
        onChoose={(target) => scope.showSheet({ type: "undo", target })}
      />
    </>
  );
}
