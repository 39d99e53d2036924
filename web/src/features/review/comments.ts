// Makes a review comment from lines of a diff, finds its lines again, and writes comments as one message.

import { v7 as uuid } from "uuid";
import type { Line } from "../changes/patch";
import { placeOf, quotation, type Picked } from "../changes/quotation";
import { t } from "../../core/i18n";
import type { ConversationId } from "../../core/protocol/types";
import { truncateText } from "../../core/protocol/utf8";
import type { ReviewComment } from "../../core/storage/reviewShapes";
import { visibleControls } from "../../ui/visibleControls";

export const MAX_COMMENTS = 200;
export const MAX_COMMENT = 10_000;
/** A longer line, such as one of a minified file, is cut in the message. */
const MAX_QUOTED_LINE = 1_000;

/** The diff that comments are made on. */
export interface Subject {
  conversation: ConversationId;
  path: string;
  /** Tells the agent which version of the file the line numbers belong to, if it is not the current one. */
  version?: string;
  /** For the diff of turns, the last of them. */
  through?: number;
}

const shorten = (text: string) => (text.length > MAX_QUOTED_LINE ? `${truncateText(text, MAX_QUOTED_LINE)}…` : text);

/** Returns a comment without text. The first and last of `lines` must have numbers. */
export function newComment({ conversation, path, version, through }: Subject, lines: Line[]): ReviewComment {
  const last = lines.at(-1);
  const onlyRemoved = lines.every(({ kind, number }) => kind === "removed" || number === undefined);
  const notes = [version, onlyRemoved && t("comments.removedLines")].filter(Boolean).join("; ");
  const shortened = lines.map((line) => ({ ...line, text: shorten(line.text) }));
  return {
    id: uuid(),
    conversation,
    path,
    place: placeOf(lines),
    quoted: quotation(visibleControls(path), shortened, notes),
    anchor: {
      removed: last?.kind === "removed",
      number: last?.number ?? 0,
      text: shorten(last?.text ?? ""),
      rows: lines.length,
    },
    through,
    text: "",
  };
}

/** Finds a comment's lines in a diff of its file. If they have moved, their last line must be unique. */
export function locate({ anchor }: ReviewComment, lines: Line[]): Picked | undefined {
  const matches = lines.flatMap(({ kind, number, text }, index) =>
    number !== undefined && (kind === "removed") === anchor.removed && shorten(text) === anchor.text ? index : [],
  );
  const last = matches.length === 1 ? matches[0] : matches.find((index) => lines[index]?.number === anchor.number);
  return last === undefined ? undefined : [Math.max(0, last + 1 - anchor.rows), last];
}

export const inFileOrder = (comments: ReviewComment[]) =>
  comments.toSorted(
    (a, b) => a.path.localeCompare(b.path) || parseInt(a.place) - parseInt(b.place) || a.id.localeCompare(b.id),
  );

export function asMessage(comments: ReviewComment[]): string {
  const parts = inFileOrder(comments).map(({ quoted, text }) => quoted + text.trim());
  return [t("comments.intro", { count: comments.length }), ...parts].join("\n\n");
}
