// Finds the files that a message mentions as `@path`.

import { MAX_MENTIONS } from "../protocol/limits";
import type { WorkspaceId } from "../protocol/types";
import { byteLength } from "../protocol/utf8";
import type { Draft } from "../storage/shapes";
import { call } from "../tunnel/calls";
import type { Link } from "../tunnel/link";

/** The longest path that the host accepts in a mention, in bytes. */
const MAX_PATH = 512;
/** The most paths looked up for one message. */
const MAX_LOOKUPS = 64;
/** The most words in a path that contains spaces. */
const MAX_WORDS = 6;
/** Timeout for the lookups, so that a slow workspace, such as one over SSH, does not hold up the message. */
const LOOKUP_TIMEOUT = 3_000;

// The host applies the same rule to a queued message that is edited.
const START = /(?<=^|[\s([{"'`])@(?=\S)/g;
const END = /[.,;:!?)\]}"'`]*(?:\s|$)/y;
const CLOSING = /[.,;:!?)\]}"'`]+$/;

/** The index at which each name after an `@` begins. */
const starts = (text: string) => [...text.matchAll(START)].map(({ index }) => index + 1);

/** Returns the mentions picked from the suggestions that are still in the text as whole words. */
export function mentionsIn({ text, mentions }: Draft): string[] {
  const places = mentions.length ? starts(text) : [];
  return mentions.filter((path) =>
    places.some((at) => {
      END.lastIndex = at + path.length;
      return text.startsWith(path, at) && END.test(text);
    }),
  );
}

const isInside = (path: string) =>
  byteLength(path) <= MAX_PATH && !/\p{Cc}/u.test(path) && path.split("/").every((it) => !["", ".", ".."].includes(it));

/** Candidate paths for each `@`: the next word and, for names with spaces, the words up to an extension. */
export function typedPaths(text: string): string[] {
  const paths = starts(text)
    .slice(0, MAX_LOOKUPS)
    .flatMap((at) => {
      const [line = ""] = text.slice(at, at + MAX_PATH + 1).split(/[^\S ]/, 1);
      const words = line.split(" ", MAX_WORDS);
      const last = words.findIndex((word) => /\.\w/.test(word));
      return [words.slice(0, 1), words.slice(0, last + 1)].map((it) => it.join(" ").replace(CLOSING, ""));
    });
  return [...new Set(paths)].filter(isInside).slice(0, MAX_LOOKUPS);
}

/** Adds the files whose paths were typed or pasted in full. A word that names no file stays plain text. */
export async function withTypedMentions(link: Link, workspace: WorkspaceId, { text, mentions }: Draft) {
  const signal = AbortSignal.timeout(LOOKUP_TIMEOUT);
  const lookups = typedPaths(text)
    .filter((path) => !mentions.includes(path))
    .map((path) =>
      call(link, { method: "file.stat", params: { workspace, path } }, signal).then(
        ({ kind }) => (kind === "file" ? [path] : []),
        () => [],
      ),
    );
  return [...mentions, ...(await Promise.all(lookups)).flat()].slice(0, MAX_MENTIONS);
}
