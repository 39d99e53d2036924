// Schemas that validate stored review comments and marks. A new field must be optional.

import * as v from "valibot";

export const reviewComment = v.object({
  id: v.string(),
  conversation: v.string(),
  path: v.string(),
  /** The line's number, or the first and last with a hyphen between. */
  place: v.string(),
  /** The path and the lines, as the message will quote them. */
  quoted: v.string(),
  /** The last of the lines, by which a later diff shows the comment, and how many rows they take. */
  anchor: v.object({ removed: v.boolean(), number: v.number(), text: v.string(), rows: v.number() }),
  /** For a comment on the diff of turns, the last turn in that diff. */
  through: v.optional(v.number()),
  text: v.string(),
});
export type ReviewComment = v.InferOutput<typeof reviewComment>;

const reviewed = v.object({
  conversation: v.string(),
  /** The last turn that has been reviewed. */
  turn: v.number(),
  /** That turn's counts of files and lines at the time. They change if the agent reopens it. */
  figures: v.optional(v.string()),
});
export type Reviewed = v.InferOutput<typeof reviewed>;

/** Both lists have their oldest entry first. */
export const reviewMarks = v.object({ viewed: v.array(v.string()), reviewed: v.array(reviewed) });
export type ReviewMarks = v.InferOutput<typeof reviewMarks>;
