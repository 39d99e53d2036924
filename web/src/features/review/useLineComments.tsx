// Comments on the lines of one diff. A tap on a line starts a comment, and the one before it is kept.

import { MessageSquare } from "lucide-react";
import { useMemo, useState } from "react";
import type { Line } from "../changes/patch";
import { quotation, withLine } from "../changes/quotation";
import { quote } from "../composer/quotes";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ChangedFile, ConversationId, TurnRange } from "../../core/protocol/types";
import type { ReviewComment } from "../../core/storage/reviewShapes";
import { visibleControls } from "../../ui/visibleControls";
import { CommentEditor } from "./CommentEditor";
import { inFileOrder, locate, MAX_COMMENTS, newComment, type Subject } from "./comments";
import { LineOrigin } from "./LineOrigin";
import { useComments } from "./useReviews";

export interface Commenting extends Pick<Subject, "version" | "through"> {
  conversation: ConversationId;
  /** The turns that may have written the diff's lines. */
  turns: TurnRange;
}

export function useLineComments(
  commenting: Commenting | undefined,
  file: Pick<ChangedFile, "path" | "from">,
  lines: Line[],
) {
  const { path } = file;
  const { reviews } = useHost();
  const canSend = useCan("chat.send", "agent");
  const all = useComments(commenting?.conversation);
  const [draft, setDraft] = useState<ReviewComment>();
  const stored = all.find(({ id }) => id === draft?.id);
  // A comment with text is always stored, unless it has just been sent or deleted, perhaps in another tab.
  const open = stored ?? (draft?.text.trim() ? undefined : draft);
  const picked = useMemo(() => open && locate(open, lines), [open, lines]);
  const placed = useMemo(() => {
    const own = inFileOrder(all.filter((it) => it.path === path));
    return own.map((comment) => ({ comment, index: locate(comment, lines)?.[1] }));
  }, [all, path, lines]);
  if (!commenting) return {};
  const { conversation, turns } = commenting;

  const onPick = (index: number) => {
    const range = withLine(stored ? undefined : picked, index);
    setDraft(range && newComment({ ...commenting, path }, lines.slice(range[0], range[1] + 1)));
  };
  const below = (index: number) =>
    placed
      .filter((it) => it.index === index && it.comment !== open)
      .map(({ comment }) => (
        <button key={comment.id} className="line-comment" onClick={() => setDraft(comment)}>
          <MessageSquare />
          <span className="grow verbatim">{comment.text}</span>
        </button>
      ));
  const selected = picked && lines.slice(picked[0], picked[1] + 1);
  const editor = open && (
    <CommentEditor
      key={open.id}
      comment={open}
      mode={!canSend ? "read" : !stored && all.length >= MAX_COMMENTS ? "full" : "write"}
      lineCount={selected?.filter(({ number }) => number !== undefined).length ?? 0}
      onText={(text) => {
        setDraft({ ...open, text });
        reviews.save({ ...open, text });
      }}
      onQuote={() => {
        quote(conversation, quotation(visibleControls(path), selected ?? []));
        setDraft(undefined);
      }}
      onClose={() => setDraft(undefined)}
    >
      {picked && <LineOrigin conversation={conversation} turns={turns} file={file} lines={lines} picked={picked} />}
    </CommentEditor>
  );
  const tip = all.length ? undefined : t(canSend ? "comments.tip" : "origin.tip");
  return { onLines: { picked, onPick, below }, editor, tip };
}
