// The icon for a conversation's state. States differ in shape as well as in colour.

import type { Signal } from "./status";

const TRIANGLE = <path d="M8 1.5l7 12.5H1z" fill="currentColor" />;
const DIAMOND = <path d="M8 1l7 7-7 7-7-7z" fill="currentColor" />;
const ARC = (
  <circle cx="8" cy="8" r="5.5" fill="none" stroke="currentColor" strokeWidth="2.5" strokeDasharray="25 10" />
);
const RING = <circle cx="8" cy="8" r="3.5" fill="none" stroke="currentColor" strokeWidth="1.5" />;

const SHAPES = {
  asking: TRIANGLE,
  blocked: TRIANGLE,
  failed: DIAMOND,
  interrupted: DIAMOND,
  rate_limited: DIAMOND,
  starting: ARC,
  running: ARC,
  unread: <rect x="3" y="3" width="10" height="10" rx="1.5" fill="currentColor" />,
  idle: RING,
  stopped: RING,
};

export function Mark({ signal }: { signal: Signal }) {
  return (
    <svg
      className={`mark ${SHAPES[signal] === ARC ? "spin" : ""}`}
      data-signal={signal}
      viewBox="0 0 16 16"
      aria-hidden
    >
      {SHAPES[signal]}
    </svg>
  );
}
