// The Inspector page: the list of live actors, with the details of one or the totals of all.

import { EVERYTHING } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { PendingResult } from "../../ui/Split";
import { BenchRow, Workbench } from "../workbench/Workbench";
import { ActorTree } from "./ActorTree";
import { ActorView } from "./ActorView";
import { Totals } from "./Totals";
import { useActors } from "./useActors";
import "./inspector.css";

export default function InspectorPage({ actor }: { actor?: string }) {
  const { history, error } = useActors();
  const shown = actor ?? EVERYTHING;
  const list = history ? (
    <>
      <BenchRow
        to={{ page: "inspector", actor: EVERYTHING }}
        current={shown === EVERYTHING}
        name={t("inspector.all")}
        hint={t("inspector.count", { count: history.actors.length })}
      />
      <ActorTree actors={history.actors} open={shown} />
    </>
  ) : (
    <PendingResult error={error} />
  );
  return (
    <Workbench page="inspector" open={Boolean(actor)} list={list}>
      {shown === EVERYTHING ? history && <Totals history={history} /> : <ActorView key={shown} name={shown} />}
    </Workbench>
  );
}
