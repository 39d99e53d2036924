// Charts the last minute of mailbox depth, latency and throughput.

import { t } from "../../core/i18n";
import { duration, number } from "../../core/i18n/format";
import { SPAN, type Reading, type ActorHistory } from "./readings";

const HEIGHT = 100;

export function Charts({ history }: { history: ActorHistory }) {
  const whole = (value: number) => number(value, { maximumFractionDigits: 0 });
  // Readings that arrive together were still taken half a second apart, so that is the shortest interval.
  const rate = ({ handled, from, to }: Reading) => (handled * 1000) / Math.max(to - from, 500);
  return (
    <div className="charts">
      <Chart history={history} title={t("chart.depth")} show={whole} parts={[({ depth }) => depth]} />
      <Chart
        history={history}
        title={t("chart.latency")}
        show={duration}
        parts={[({ ran }) => ran, ({ waited }) => waited]}
        legend={[t("inspector.ran"), t("inspector.waited")]}
      />
      <Chart history={history} title={t("chart.rate")} show={whole} parts={[rate]} />
    </div>
  );
}

interface Props {
  history: ActorHistory;
  title: string;
  show: (value: number) => string;
  /** The series to stack, with the first at the bottom. */
  parts: ((reading: Reading) => number)[];
  legend?: string[];
}

function Chart({ history: { readings, time }, title, show, parts, legend = [] }: Props) {
  const sum = (reading: Reading, count = parts.length) =>
    parts.slice(0, count).reduce((all, part) => all + part(reading), 0);
  const peak = Math.max(0, ...readings.map((reading) => sum(reading)));
  const y = (value: number) => HEIGHT - (value / peak) * HEIGHT;
  const bars = (layer: number) =>
    readings
      .filter((reading) => sum(reading) > 0)
      .map(
        (it) =>
          `M${it.from - time} ${y(sum(it, layer))}V${y(sum(it, layer + 1))}H${it.to - time}V${y(sum(it, layer))}z`,
      )
      .join("");
  const highest = t("chart.peak", { value: show(peak) });
  return (
    <figure className="chart">
      <figcaption>
        <strong className="clip">{title}</strong>
        <span className="soft">{highest}</span>
      </figcaption>
      <svg
        role="img"
        aria-label={`${title}: ${highest}`}
        viewBox={`${-SPAN} 0 ${SPAN} ${HEIGHT}`}
        preserveAspectRatio="none"
      >
        {parts.map((_, layer) => (
          <path key={layer} data-layer={layer} d={bars(layer)} />
        ))}
      </svg>
      <p className="soft">
        <span>{t("chart.start")}</span>
        {legend.map((name, layer) => (
          <span key={name} data-layer={layer}>
            {name}
          </span>
        ))}
        <span>{t("time.now")}</span>
      </p>
    </figure>
  );
}
