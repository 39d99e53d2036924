// A grid of labelled numbers. Values that indicate a problem are highlighted.

export type Figure = [name: string, value: string, warning?: boolean];

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <dl className="figures">
      {figures.map(([name, value, warning = false]) => (
        <div key={name} data-warning={warning}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
