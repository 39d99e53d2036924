// A group of radio buttons that look like chips, so that many fit in a few lines.

import { useId, type ReactNode } from "react";
import "./chips.css";

interface Props {
  legend: string;
  options: [value: string, label: string][];
  value?: string;
  onChange: (value: string) => void;
  /** Shown below the chips. */
  children?: ReactNode;
}

/** Scrolls the group, and not the page, to its chosen chip. */
function reveal(chip: HTMLElement | null) {
  const group = chip?.parentElement;
  if (!chip || !group) return;
  const top = chip.offsetTop - group.scrollTop;
  if (top < 0 || top + chip.offsetHeight > group.clientHeight) group.scrollTop = chip.offsetTop;
}

export function Chips({ legend, options, value, onChange, children }: Props) {
  const name = useId();
  return (
    <fieldset>
      <legend className="heading">{legend}</legend>
      <div className="radio-chips">
        {options.map(([option, label]) => (
          <label key={option} className="chip" ref={option === value ? reveal : undefined}>
            <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
            <span className="clip">{label}</span>
          </label>
        ))}
      </div>
      {children}
    </fieldset>
  );
}
