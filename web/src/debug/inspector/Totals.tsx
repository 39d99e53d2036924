// Shows totals across all actors, and a table of the busiest.

import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { duration, number } from "../../core/i18n/format";
import { shortStream } from "../workbench/names";
import { BenchBar } from "../workbench/Workbench";
import { Flags, isFlagged, nameOf } from "./ActorTree";
import { Charts } from "./Charts";
import { Figures } from "./Figures";
import type { ActorHistory } from "./readings";

const MAX_BUSIEST = 15;

export function Totals({ history }: { history: ActorHistory }) {
  const { actors } = history;
  const total = (name: "depth" | "handled" | "rejected" | "dead_letters" | "restarts") =>
    actors.reduce((sum, actor) => sum + actor[name], 0);
  const flagged = actors.filter(isFlagged).length;
  const busiest = [...actors].sort((a, b) => b.depth - a.depth || b.ran_us - a.ran_us).slice(0, MAX_BUSIEST);
  return (
    <>
      <BenchBar page="inspector" title={t("inspector.all")} hint={t("inspector.count", { count: actors.length })} />
      <div className="actor-page">
        <Figures
          figures={[
            [t("inspector.flagged"), number(flagged), flagged > 0],
            [t("inspector.queued"), number(total("depth"))],
            [t("inspector.handled"), number(total("handled"))],
            [t("inspector.rejected"), number(total("rejected"))],
            [t("inspector.dead"), number(total("dead_letters")), total("dead_letters") > 0],
            [t("inspector.restarts"), number(total("restarts")), total("restarts") > 0],
          ]}
        />
        <Charts history={history} />
        <section>
          <h3 className="heading">{t("inspector.busiest")}</h3>
          <table className="busiest">
            <thead>
              <tr>
                <th>{t("inspector.actor")}</th>
                <th>{t("inspector.queued")}</th>
                <th className="roomy">{t("inspector.highWater")}</th>
                <th className="roomy">{t("inspector.handled")}</th>
                <th className="roomy">{t("inspector.meanWait")}</th>
                <th>{t("inspector.totalRun")}</th>
              </tr>
            </thead>
            <tbody>
              {busiest.map((it) => (
                <tr key={it.actor}>
                  <td>
                    <a href={href({ page: "inspector", actor: it.actor })}>
                      <span className="clip">{nameOf(it)}</span>
                      {it.caption && <span className="soft roomy">{shortStream(it.actor)}</span>}
                      <Flags actor={it} />
                    </a>
                  </td>
                  <td>{number(it.depth)}</td>
                  <td className="roomy">{number(it.high_water)}</td>
                  <td className="roomy">{number(it.handled)}</td>
                  <td className="roomy">{duration(it.handled && it.waited_us / it.handled)}</td>
                  <td>{duration(it.ran_us)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      </div>
    </>
  );
}
