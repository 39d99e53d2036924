// A radio button or a checkbox, as a row large enough to tap.

import type { ComponentProps } from "react";

export function Option({ label, hint, ...input }: { label: string; hint?: string } & ComponentProps<"input">) {
  return (
    <label className="line option">
      <input type="radio" {...input} />
      <span className="grow">
        <strong>{label}</strong>
        {hint && <span className="soft">{hint}</span>}
      </span>
    </label>
  );
}
