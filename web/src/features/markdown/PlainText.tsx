// Shows a block as it was written: HTML, or Markdown that is over a limit.

import { runs } from "./runs";

export function PlainText({ text }: { text: string }) {
  return (
    <div className="verbatim">
      {runs(text).map(({ from, to }) => (
        <div key={from}>{text.slice(from, to)}</div>
      ))}
    </div>
  );
}
