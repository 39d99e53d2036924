// The messages between the page and a worker that renders texts.

export interface Job<Options> {
  options: Options;
  text: string;
}

export type Reply<Result> =
  /** The worker has the files that the job needs, and is starting on it. */
  | { type: "loaded" }
  /** A file that the job needs could not be loaded. */
  | { type: "unavailable" }
  /** The result is `null` if the text cannot be rendered. */
  | { type: "done"; result: Result | null };
