// Counts a conversation's unsent comments, lists them, and sends them all as one message.

import { ArrowUp, MessageSquare, Trash2 } from "lucide-react";
import { useState } from "react";
import { checkSendable } from "../composer/checks";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { replaceRoute } from "../../core/navigation/route";
import type { ConversationId } from "../../core/protocol/types";
import { BLANK } from "../../core/storage/drafts";
import type { ReviewComment } from "../../core/storage/reviewShapes";
import { IconButton } from "../../ui/IconButton";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { visibleControls } from "../../ui/visibleControls";
import { asMessage, inFileOrder, MAX_COMMENT } from "./comments";
import { useTranscriptRoute } from "./TurnLink";
import { useComments } from "./useReviews";
import "./review.css";

interface Props {
  conversation: ConversationId;
  /** The conversation has been deleted, so its comments can only be read. */
  gone?: boolean;
  onSent?: (comments: ReviewComment[]) => void;
}

export default function CommentsBar({ conversation, gone, onSent }: Props) {
  const { reviews } = useHost();
  const comments = useComments(conversation);
  const canSend = useCan("chat.send", "agent") && !gone;
  const transcript = useTranscriptRoute();
  const { run, busy } = useAction("toast");
  const [listing, setListing] = useState(false);
  const count = comments.length;

  async function send() {
    const text = asMessage(comments);
    checkSendable({ ...BLANK, text });
    await reviews.send(conversation, comments, text);
    setListing(false);
    onSent?.(comments);
    if (transcript) replaceRoute(transcript);
  }
  const sendButton = canSend && count > 0 && (
    <button className="button primary" data-guarded disabled={busy} onClick={() => run(send)}>
      <ArrowUp />
      {t("comments.send", { count })}
    </button>
  );
  return (
    <>
      {count > 0 && (
        <div className="comments-bar">
          <button className="button" aria-label={t("comments.show", { count })} onClick={() => setListing(true)}>
            <MessageSquare />
            {canSend ? count : t("comments.show", { count })}
          </button>
          {sendButton}
        </div>
      )}
      {listing && (
        <Sheet title={t("comments.title")} onClose={() => setListing(false)}>
          <CommentList comments={comments} />
          {sendButton}
        </Sheet>
      )}
    </>
  );
}

function CommentList({ comments }: { comments: ReviewComment[] }) {
  const { reviews } = useHost();
  const [editing, setEditing] = useState<ReviewComment>();
  // A comment whose text has been cleared is no longer stored, but its field must stay.
  const cleared = editing && !editing.text.trim() ? [editing] : [];
  const all = inFileOrder([...comments.filter(({ id }) => id !== cleared[0]?.id), ...cleared]);
  function edit(comment: ReviewComment, keepOpen: boolean) {
    reviews.save(comment);
    setEditing(keepOpen ? comment : undefined);
  }
  if (!all.length) return <p className="soft">{t("comments.none")}</p>;
  return (
    <ul className="card comment-list">
      {all.map((comment) => {
        const name = `${visibleControls(comment.path)}:${comment.place}`;
        return (
          <li key={comment.id}>
            <div className="grow">
              <code className="soft">{name}</code>
              {comment.id === editing?.id ? (
                <textarea
                  className="input"
                  autoFocus
                  maxLength={MAX_COMMENT}
                  aria-label={name}
                  value={comment.text}
                  onChange={({ target }) => edit({ ...comment, text: target.value }, true)}
                />
              ) : (
                <button className="verbatim" onClick={() => setEditing(comment)}>
                  {comment.text}
                </button>
              )}
            </div>
            <IconButton
              icon={Trash2}
              label={t("comments.deleteNamed", { name })}
              data-guarded
              onClick={() => edit({ ...comment, text: "" }, false)}
            />
          </li>
        );
      })}
    </ul>
  );
}
