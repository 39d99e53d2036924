// Shows the start of a queued or unsent message, with its status.

import type { ReactNode } from "react";
import { t } from "../../core/i18n";
import type { Attachment } from "../../core/protocol/types";
import { truncateText } from "../../core/protocol/utf8";

interface Props {
  message: { text: string; attachments: Attachment[] };
  status: string;
  children?: ReactNode;
}

export function Preview({ message, status, children }: Props) {
  const count = message.attachments.length;
  return (
    <div className="preview">
      <p className="verbatim">{truncateText(message.text, 500)}</p>
      <p className="soft">
        {status}
        {count > 0 && ` · ${t("queue.files", { count })}`}
      </p>
      {children}
    </div>
  );
}

/** Quotes the message that a confirmation dialog is about. */
export function Quoted({ text }: { text: string }) {
  return text.trim() && <blockquote className="quoted verbatim">{truncateText(text, 500)}</blockquote>;
}
