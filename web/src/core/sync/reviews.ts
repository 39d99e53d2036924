// Keeps review comments until they are sent, and remembers which files and turns have been reviewed.
// Every tab of the browser sees the same ones.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { ConversationId, Key } from "../protocol/types";
import type { Storage } from "../storage/database";
import { BLANK } from "../storage/drafts";
import { loadReviews, NO_MARKS, reviseMarks, saveComment } from "../storage/reviews";
import type { ReviewComment, Reviewed, ReviewMarks } from "../storage/reviewShapes";
import { announce, onDraftChange } from "./draftChanges";
import type { Outbox } from "./outbox";

/** The most marks of each kind. The oldest are forgotten first. */
const MAX_MARKS = 2_000;

/** The parts of a `Host` that reviews use. */
interface HostParts {
  readonly key: Key;
  readonly storage: Storage;
  readonly outbox: Pick<Outbox, "add">;
}

interface State {
  loaded: boolean;
  comments: ReviewComment[];
  marks: ReviewMarks;
}

export class Reviews {
  readonly state = createStore<State>(() => ({ loaded: false, comments: [], marks: NO_MARKS }));
  private readonly writer = uuid();
  private writes = 0;

  constructor(private readonly host: HostParts) {}

  /** Returns a function that stops it. */
  start(): () => void {
    const { key, storage } = this.host;
    storage.attempt(this.load());
    return onDraftChange(key, ({ writer, review }) => review && writer !== this.writer && storage.attempt(this.load()));
  }

  /** A comment without text is deleted. */
  save(comment: ReviewComment): void {
    const kept = comment.text.trim() ? comment : undefined;
    const others = this.state.getState().comments.filter(({ id }) => id !== comment.id);
    this.write({ comments: kept ? [...others, kept] : others }, (...at) => saveComment(...at, comment.id, kept));
  }

  /** Moves comments to the outbox as the message `text`, in one transaction. */
  async send(conversation: ConversationId, comments: ReviewComment[], text: string): Promise<void> {
    try {
      await this.host.outbox.add(conversation, { ...BLANK, text }, { comments });
      this.announce();
    } finally {
      await this.load();
    }
  }

  /** `mark` identifies one version of a file's diff. */
  setViewed(mark: string, viewed: boolean): void {
    this.revise((marks) => {
      const others = marks.viewed.filter((it) => it !== mark);
      return { ...marks, viewed: viewed ? [...others, mark].slice(-MAX_MARKS) : others };
    });
  }

  /** Records that the turns up to `turn` have been reviewed. With 0, none has. */
  setReviewed(mark: Reviewed): void {
    const { conversation, turn } = mark;
    this.revise((marks) => {
      const others = marks.reviewed.filter((it) => it.conversation !== conversation);
      return { ...marks, reviewed: turn ? [...others, mark].slice(-MAX_MARKS) : others };
    });
  }

  /** Drops all that is kept for a conversation that has been deleted. */
  forget(conversation: ConversationId): void {
    const { comments, marks } = this.state.getState();
    for (const comment of comments) if (comment.conversation === conversation) this.save({ ...comment, text: "" });
    if (marks.reviewed.some((it) => it.conversation === conversation)) this.setReviewed({ conversation, turn: 0 });
  }

  private revise(revise: (marks: ReviewMarks) => ReviewMarks): void {
    this.write({ marks: revise(this.state.getState().marks) }, (...at) => reviseMarks(...at, revise));
  }

  private write(change: Partial<State>, store: (storage: Storage, host: Key) => Promise<void>): void {
    const { key, storage } = this.host;
    this.writes++;
    this.state.setState(change);
    storage.attempt(store(storage, key).then(() => this.announce()));
  }

  private announce(): void {
    announce({ host: this.host.key, writer: this.writer, review: true });
  }

  private async load(): Promise<void> {
    const writes = this.writes;
    const saved = await loadReviews(this.host.storage, this.host.key);
    // What was read lacks any write that began meanwhile, and showing it would take back a keystroke.
    if (writes !== this.writes) return this.load();
    this.state.setState({ ...saved, loaded: true });
  }
}
