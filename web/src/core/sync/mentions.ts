// Which files a message's text mentions, as `@path`.

import { MAX_MENTIONS } from "../protocol/limits";
import type { WorkspaceId } from "../protocol/types";
import { byteLength } from "../protocol/utf8";
import type { Draft } from "../storage/shapes";
import { call } from "../tunnel/calls";
import type { Link } from "../tunnel/link";

/** Bytes of a mention that the host takes. */
const MAX_PATH = 512;
/** Paths looked up for one message. */
const MAX_LOOKUPS = 64;
/** Words of a path with spaces in it. */
const MAX_WORDS = 6;
/** A workspace that is slow to answer, as over SSH, delays a message no longer than this. */
const LOOKUP_TIMEOUT = 3_000;

// The host applies the same rule to a queued message that is edited.
const START = /(?<=^|[\s([{"'`])@(?=\S)/g;
const END = /[.,;:!?)\]}"'`]*(?:\s|$)/y;
const CLOSING = /[.,;:!?)\]}"'`]+$/;

/** Where each name that follows an at sign begins. */
const starts = (text: string) => [...text.matchAll(START)].map(({ index }) => index + 1);

/** Those chosen from the suggestions. Each lasts for as long as it stands in the text as a whole word. */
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

/** What each `@` may name: the word after it or, for a name with spaces, the words up to one with an extension. */
export function typedPaths(text: string): string[] {
  const paths = starts(text)
    .slice(0, MAX_LOOKUPS)
    .flatMap((at) => {
      const words =
        text
          .slice(at, at + MAX_PATH + 1)
          .split(/[^\S ]/, 1)[0]
          ?.split(" ", MAX_WORDS) ?? [];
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
