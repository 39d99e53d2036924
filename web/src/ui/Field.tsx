// A labelled, required text input, with automatic capitals and spell checking turned off.

import type { ComponentProps } from "react";

type Props = { label: string; onChange: (value: string) => void } & Omit<ComponentProps<"input">, "onChange">;

export function Field({ label, onChange, ...input }: Props) {
  return (
    <label className="field">
      <span className="label">{label}</span>
      <input
        className="input"
        type="text"
        autoComplete="off"
        autoCapitalize="none"
        spellCheck={false}
        required
        {...input}
        onChange={(event) => onChange(event.target.value)}
      />
    </label>
  );
}
