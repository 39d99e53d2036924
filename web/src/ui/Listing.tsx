// Shows a command or a tool's output verbatim.

import { memo } from "react";
import { escapeInvisible } from "./visibleControls";
import "./listing.css";

export const Listing = memo(function Listing({ text, label }: { text: string; label: string }) {
  return (
    <pre className="listing" role="group" aria-label={label} tabIndex={0}>
      <span>{escapeInvisible(text)}</span>
    </pre>
  );
});
