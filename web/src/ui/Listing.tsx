// Shows a command, a diff or a tool's output verbatim.

import { memo } from "react";
import { escapeInvisible } from "./visibleControls";
import "./listing.css";

/** After this many changes of colour, the rest of a diff is shown uncoloured. */
const MAX_RUNS = 5_000;
const TONES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** Groups a diff's consecutive lines of the same colour. */
function runs(diff: string) {
  const found: { tone?: string; text: string }[] = [];
  for (const line of diff.split(/(?<=\n)/)) {
    const lineTone = /^(\+\+\+|---) /.test(line) ? "hunk" : TONES[line.charAt(0)];
    const tone = found.length < MAX_RUNS ? lineTone : undefined;
    const last = found.at(-1);
    if (last && last.tone === tone) last.text += line;
    else found.push({ tone, text: line });
  }
  return found;
}

export const Listing = memo(function Listing({ text, diff, label }: { text: string; diff?: boolean; label: string }) {
  return (
    <pre className="listing" role="group" aria-label={label} tabIndex={0}>
      {(diff ? runs(escapeInvisible(text)) : [{ text: escapeInvisible(text) }]).map((run, index) => (
        <span key={index} className={run.tone}>
          {run.text}
        </span>
      ))}
    </pre>
  );
});
