// The field for one comment, at the foot of a diff. Each keystroke is stored, so there is nothing to save.

import { Check, TextQuote, Trash2, X } from "lucide-react";
import { useEffect, useRef, type KeyboardEvent, type ReactNode } from "react";
import { t } from "../../core/i18n";
import type { ReviewComment } from "../../core/storage/reviewShapes";
import { IconButton } from "../../ui/IconButton";
import { MAX_COMMENT, MAX_COMMENTS } from "./comments";
import "./review.css";

interface Props {
  comment: ReviewComment;
  /** `read` is for a device that cannot send messages, and `full` for when no more comments fit. */
  mode: "write" | "read" | "full";
  /** How many of the diff's lines are selected. */
  lineCount: number;
  onText: (text: string) => void;
  onQuote: () => void;
  onClose: () => void;
  /** Shown above the field. */
  children: ReactNode;
}

export function CommentEditor({ comment, mode, lineCount, onText, onQuote, onClose, children }: Props) {
  const foot = useRef<HTMLDivElement>(null);
  // This editor and a phone's keyboard both take room from the diff, and could cover the chosen line.
  useEffect(() => {
    const diff = foot.current?.parentElement?.querySelector(".diff");
    if (!diff) return;
    const last = () => [...diff.querySelectorAll('[data-picked="true"]')].at(-1);
    const observer = new ResizeObserver(() => last()?.scrollIntoView({ block: "nearest" }));
    observer.observe(diff);
    return () => observer.disconnect();
  }, []);

  function onKeyDown({ key, ctrlKey, metaKey, nativeEvent }: KeyboardEvent) {
    if (nativeEvent.isComposing || !(key === "Escape" || (key === "Enter" && (ctrlKey || metaKey)))) return;
    foot.current?.parentElement?.querySelector<HTMLElement>(".diff")?.focus({ preventScroll: true });
    onClose();
  }
  const { text, place } = comment;
  const hasText = text.trim() !== "";
  const label = t(place.includes("-") ? "comments.onLines" : "comments.onLine", { place });
  return (
    <div className="split-foot comment-editor" ref={foot}>
      <div className="comment-context soft">{children}</div>
      <div className="comment-row">
        {mode === "write" ? (
          <textarea
            className="input"
            rows={1}
            autoFocus
            maxLength={MAX_COMMENT}
            aria-label={label}
            placeholder={label}
            value={text}
            onChange={({ target }) => onText(target.value)}
            onKeyDown={onKeyDown}
          />
        ) : (
          <p className="grow soft">{mode === "full" && t("comments.full", { limit: MAX_COMMENTS })}</p>
        )}
        {hasText && (
          <IconButton
            icon={Trash2}
            label={t("comments.delete")}
            data-guarded
            onClick={() => {
              onText("");
              onClose();
            }}
          />
        )}
        {!hasText && mode !== "read" && lineCount > 0 && (
          <IconButton icon={TextQuote} label={t("diff.quote", { count: lineCount })} onClick={onQuote} />
        )}
        <IconButton
          icon={hasText ? Check : X}
          label={t(hasText ? "comments.done" : "action.cancel")}
          onClick={onClose}
        />
      </div>
    </div>
  );
}
