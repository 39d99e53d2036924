// A row of tabs, which the arrow keys move along.

import { useEffect, useRef, type KeyboardEvent, type ReactNode } from "react";
import "./tabs.css";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

interface Props<Id> {
  label: string;
  className: string;
  tabs: { id: Id; content: ReactNode }[];
  chosen?: Id;
  onChoose: (id: Id) => void;
}

export function Tabs<Id extends string>({ label, className, tabs, chosen, onChoose }: Props<Id>) {
  const row = useRef<HTMLDivElement>(null);
  const at = tabs.findIndex(({ id }) => id === chosen);
  useEffect(() => {
    row.current?.children[at]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [at]);

  function move({ key }: KeyboardEvent) {
    const buttons = [...(row.current?.querySelectorAll("button") ?? [])];
    const from = buttons.findIndex((button) => button === document.activeElement);
    buttons.at((from + (STEPS[key] ?? 0)) % buttons.length)?.focus();
  }

  return (
    <div ref={row} className={className} role="tablist" aria-label={label} onKeyDown={move}>
      {tabs.map(({ id, content }) => (
        <button
          key={id}
          role="tab"
          aria-selected={id === chosen}
          tabIndex={id === chosen ? 0 : -1}
          onClick={() => onChoose(id)}
        >
          {content}
        </button>
      ))}
    </div>
  );
}
