// Splits a long block into elements of a few lines, so that an append lays out only the last.

/** A run ends at the first line end after this many characters. */
const RUN = 2 << 10;

export function runs(text: string): { from: number; to: number }[] {
  const found = [];
  for (let from = 0; from < text.length;) {
    const to = text.indexOf("\n", from + RUN) + 1 || text.length;
    found.push({ from, to });
    from = to;
  }
  return found;
}
