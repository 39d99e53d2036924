// A three-way merge of text, by lines.

import { diffArrays } from "diff";

/** Diffing blocks the main thread, so each diff gives up after this many milliseconds. */
const TIMEOUT = 2_000;

/** Lines that replace those of the base from `start` up to `end`. */
interface Hunk {
  side: "mine" | "theirs";
  start: number;
  end: number;
  lines: string[];
}

/**
 * Ends every line with a newline, so that appending to a text without a final newline does not change its
 * last line.
 */
const linesOf = (text: string) => `${text}\n`.split(/(?<=\n)/);

function hunks(base: string[], text: string, side: Hunk["side"]): Hunk[] | undefined {
  const changes = diffArrays(base, linesOf(text), { timeout: TIMEOUT });
  if (!changes) return undefined;
  const found: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of changes) {
    if (added || removed) {
      const open = found.at(-1)?.end === at ? found.pop() : undefined;
      const hunk = open ?? { side, start: at, end: at, lines: [] };
      found.push(added ? { ...hunk, lines: value } : { ...hunk, end: at + value.length });
    }
    if (!added) at += value.length;
  }
  return found;
}

/** Groups hunks that change the same lines, or that add lines at the same place. */
function regions(all: Hunk[]) {
  const found: { start: number; end: number; hunks: Hunk[] }[] = [];
  for (const hunk of all.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const last = found.at(-1);
    if (last && (hunk.start < last.end || hunk.end === last.start)) {
      last.end = Math.max(last.end, hunk.end);
      last.hunks.push(hunk);
    } else {
      found.push({ start: hunk.start, end: hunk.end, hunks: [hunk] });
    }
  }
  return found;
}

/**
 * Where both sides changed the same lines, keeps both between conflict markers. Returns `undefined` if
 * diffing times out.
 */
export function merge(base: string, mine: string, theirs: string, labels: Record<Hunk["side"], string>) {
  const lines = linesOf(base);
  const myHunks = hunks(lines, mine, "mine");
  const theirHunks = myHunks && hunks(lines, theirs, "theirs");
  if (!myHunks || !theirHunks) return undefined;

  const unchanged = (start: number, end?: number) => lines.slice(start, end).join("");
  let text = "";
  let conflicts = 0;
  let done = 0;
  for (const region of regions([...myHunks, ...theirHunks])) {
    const version = (side: Hunk["side"]) => {
      let written = "";
      let at = region.start;
      for (const hunk of region.hunks.filter((it) => it.side === side)) {
        written += unchanged(at, hunk.start) + hunk.lines.join("");
        at = hunk.end;
      }
      return written + unchanged(at, region.end);
    };
    const original = unchanged(region.start, region.end);
    const myVersion = version("mine");
    const theirVersion = version("theirs");
    text += unchanged(done, region.start);
    done = region.end;
    if (myVersion === original) text += theirVersion;
    else if (theirVersion === original || theirVersion === myVersion) text += myVersion;
    else {
      text += `<<<<<<< ${labels.mine}\n${myVersion}=======\n${theirVersion}>>>>>>> ${labels.theirs}\n`;
      conflicts++;
    }
  }
  return { text: (text + unchanged(done)).slice(0, -1), conflicts };
}
