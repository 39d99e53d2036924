// A grid of labelled numbers. Values that indicate a problem are highlighted.

export type Figure = [name: string, value: string, worrying?: boolean];

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <dl className="figures">
      {figures.map(([name, value, worrying = false]) => (
        <div key={name} data-worrying={worrying}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
