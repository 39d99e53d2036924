// Splits streamed Markdown into pieces that parse independently, so that an append re-parses only the last.

import type { Links } from "marked";
import { truncateText } from "../../core/protocol/utf8";
import { definitions } from "./syntax";

/** A piece ends at the first gap between blocks after this many characters. */
const MIN_PIECE = 1 << 10;
/** Longer prose is split at a line or a word. A code block or a table is never split. */
export const MAX_PIECE = 16 << 10;

/** Captures a code fence's quotation or list prefix, the fence itself, and the rest of its line. */
const FENCE = /^([\s>]*(?:(?:[-+*]|\d+[.)])\s+)?)(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
/** A line that could still belong to the list or the quotation above the gap. */
const CONTINUES = /^(\s|[-+*>]|\d|$)/;
/** A line that could be in the middle of an indented code block. */
const INDENTED = /^( {4}|\t|$)/;

interface Fence {
  prefix: string;
  marks: string;
}

const isTableRule = (line: string) => /^[\s>|:-]+$/.test(line) && line.includes("|") && line.includes("-");

/** Returns the fence that is still open after `line`, if any. */
function fenceAfter(line: string, open?: Fence): Fence | undefined {
  const [, prefix = "", marks, rest] = FENCE.exec(line) ?? [];
  if (!open || leavesContainer(line, open)) return marks ? { prefix, marks } : undefined;
  const aligned =
    prefix.length < open.prefix.length + 4 && (open.prefix.includes(">") ? /^[\s>]*$/ : /^\s*$/).test(prefix);
  return marks?.startsWith(open.marks) && !rest && aligned ? undefined : open;
}

/** A code block also ends with the quotation or the list item that it is in. */
function leavesContainer(line: string, { prefix }: Fence): boolean {
  if (prefix.includes(">")) return !line.trimStart().startsWith(">");
  return (prefix.length > 3 || prefix.trim() !== "") && /^\S/.test(line);
}

/** Returns where the first piece of `text` ends, or `undefined` if more text could still change that. */
function findCut(text: string): number | undefined {
  let fence: Fence | undefined;
  let inTable = false;
  let previous = "";
  for (let at = 0; at < text.length;) {
    const end = text.indexOf("\n", at) + 1 || text.length;
    const line = text.slice(at, end).trimEnd();
    const complete = text[end - 1] === "\n";
    // An unfinished line may yet turn out to be a table's rule or row.
    if (!complete && previous.includes("|") && line.length < MAX_PIECE) return undefined;
    inTable = !fence && (isTableRule(line) || (inTable && line.includes("|")));
    if (!fence && !inTable) {
      if (complete && !previous && at >= MIN_PIECE && !CONTINUES.test(line)) return at;
      if (end > MAX_PIECE && !INDENTED.test(line)) return at || wordBreak(text);
    }
    fence = fenceAfter(line, fence);
    previous = line;
    at = end;
  }
  return undefined;
}

function wordBreak(text: string): number {
  const window = truncateText(text, MAX_PIECE);
  return window.lastIndexOf(" ") + 1 || window.length;
}

export class Pieces {
  private readonly finished: string[] = [];
  private taken = 0;
  /** The link definitions of the finished pieces. */
  private defined: Links = {};
  private latestLinks?: Links;

  /** `text` must start with the text of the previous call. */
  of(text: string): string[] {
    for (let cut = findCut(text.slice(this.taken)); cut; cut = findCut(text.slice(this.taken))) {
      const piece = text.slice(this.taken, this.taken + cut);
      this.finished.push(piece);
      this.defined = { ...definitions(piece), ...this.defined };
      this.taken += cut;
    }
    return [...this.finished, text.slice(this.taken)];
  }

  /**
   * The link definitions that the pieces of the last `of(text)` share, or `undefined` if there is nothing to
   * share. The result is the same object until they change.
   */
  links(text: string): Links | undefined {
    if (!this.taken) return undefined;
    const links = { ...definitions(text.slice(this.taken)), ...this.defined };
    if (JSON.stringify(links) !== JSON.stringify(this.latestLinks ?? {})) this.latestLinks = links;
    return this.latestLinks;
  }
}
