// Parses a unified diff of one file into numbered lines.

export interface Line {
  kind: "hunk" | "added" | "removed" | "same" | "unended";
  text: string;
  /** The line number: in the old file for a removed line, and otherwise in the new file. */
  number?: number;
}

export interface ParsedPatch {
  lines: Line[];
  binary: boolean;
  mode?: { from: string; to: string };
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)/s;

export function parsePatch(patch: string): ParsedPatch {
  const lines: Line[] = [];
  const headers: string[] = [];
  let before = 0;
  let after = 0;
  let inHunk = false;
  for (const row of patch.split("\n")) {
    const hunk = HUNK.exec(row);
    const sign = row.charAt(0);
    const text = row.slice(1).replace(/\r$/, "");
    if (hunk) {
      before = Number(hunk[1]);
      after = Number(hunk[2]);
      inHunk = true;
      lines.push({ kind: "hunk", text: hunk[3] ?? "" });
    } else if (!inHunk || row.startsWith("diff ")) {
      inHunk = false;
      headers.push(row);
    } else if (sign === "+") lines.push({ kind: "added", text, number: after++ });
    else if (sign === "-") lines.push({ kind: "removed", text, number: before++ });
    else if (sign === "\\") lines.push({ kind: "unended", text: "" });
    else if (sign === " ") {
      before++;
      lines.push({ kind: "same", text, number: after++ });
    }
  }
  const header = (start: string) => headers.find((row) => row.startsWith(start))?.slice(start.length);
  const from = header("old mode ");
  const to = header("new mode ");
  return { lines, binary: Boolean(header("Binary files ")), mode: from && to ? { from, to } : undefined };
}

const isLowSurrogate = (text: string, at: number) => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** Returns the lengths of two texts' common prefix and suffix, without splitting a surrogate pair. */
export function changedSpan(a: string, b: string) {
  const most = Math.min(a.length, b.length);
  let head = 0;
  let tail = 0;
  while (head < most && a[head] === b[head]) head++;
  if (head && isLowSurrogate(a, head)) head--;
  while (tail < most - head && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  if (tail && isLowSurrogate(a, a.length - tail)) tail--;
  return { head, tail };
}

export const SIGNS = { added: "+", removed: "-", same: " ", hunk: "", unended: "" };
