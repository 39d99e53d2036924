// A row of buttons, of which one is chosen.

interface Props<T> {
  options: [value: T, label: string][];
  value: T;
  onChange: (value: T) => void;
}

export function Segments<T extends string>({ options, value, onChange }: Props<T>) {
  return (
    <div className="segments">
      {options.map(([option, label]) => (
        <button key={option} className="clip" aria-pressed={option === value} onClick={() => onChange(option)}>
          {label}
        </button>
      ))}
    </div>
  );
}
