// Splits the diff of a tool call, which may change several files, by file.

export interface FileRows {
  /** Missing for lines that come before any header. */
  path?: string;
  isNew?: boolean;
  /** The hunks' headings and lines, with their signs. */
  rows: string[];
}

const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
/** The diffs of further files are shown as part of the last one, with their headers. */
export const MAX_FILES = 100;

export function splitFiles(diff: string): FileRows[] {
  const files: FileRows[] = [];
  const rows = diff.replace(/\n$/, "").split("\n");
  // The lines left on each side of the hunk. Until they run out, "--- a" is a removed line, not a header.
  let before = 0;
  let after = 0;
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index] ?? "";
    const next = rows[index + 1];
    if (before <= 0 && after <= 0 && row.startsWith("--- ") && next?.startsWith("+++ ") && files.length < MAX_FILES) {
      files.push({ path: next.slice(4), isNew: row === "--- /dev/null", rows: [] });
      index++;
      continue;
    }
    const hunk = HUNK.exec(row);
    if (hunk) {
      before = Number(hunk[1] ?? 1);
      after = Number(hunk[2] ?? 1);
    }
    if (/^[- ]/.test(row)) before--;
    if (/^[+ ]/.test(row)) after--;
    if (!files.length) files.push({ rows: [] });
    files.at(-1)?.rows.push(row);
  }
  return files;
}
