// Lists the actors by kind, each nested under its parent. Flagged actors are also listed at the top.

import { useState } from "react";
import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import type { ActorInfo } from "../../core/protocol/types";
import { KindGroup } from "../workbench/KindGroup";
import { KIND_NAMES, shortStream, type Kind } from "../workbench/names";
import { BenchRow } from "../workbench/Workbench";

/** Rows shown at first, and added by each "Show more". It is small because rows render twice a second. */
const PAGE = 20;
const FLAGS = { stuck: "bad", saturated: "bad", paused: "wary" } as const;

const flagsOf = (actor: ActorInfo) => (Object.keys(FLAGS) as (keyof typeof FLAGS)[]).filter((flag) => actor[flag]);

export const isFlagged = (actor: ActorInfo) => flagsOf(actor).length > 0;
export const nameOf = ({ actor, caption }: ActorInfo) => caption || shortStream(actor);

export function Flags({ actor }: { actor: ActorInfo }) {
  return flagsOf(actor).map((flag) => (
    <span key={flag} className={`tag ${FLAGS[flag]}`} title={t(`flag.${flag}Hint`)}>
      {t(`flag.${flag}`)}
    </span>
  ));
}

export function ActorTree({ actors, open }: { actors: ActorInfo[]; open: string }) {
  const sorted = [...actors].sort((a, b) => (a.actor < b.actor ? 1 : -1));
  const live = new Set(actors.map(({ actor }) => actor));
  const under = new Map<string, ActorInfo[]>();
  for (const actor of sorted) {
    const above = actor.parent && live.has(actor.parent) ? actor.parent : `kind ${actor.kind}`;
    const siblings = under.get(above) ?? [];
    siblings.push(actor);
    under.set(above, siblings);
  }
  const flagged = sorted.filter(isFlagged);
  const group = (kind: Kind, roots = under.get(`kind ${kind}`)) =>
    roots && (
      <KindGroup key={kind} kind={kind} count={number(roots.length)}>
        <Rows actors={roots} under={under} open={open} />
      </KindGroup>
    );
  return (
    <>
      {flagged.length > 0 && (
        <section aria-label={t("inspector.flagged")}>
          <h2 className="heading flagged">{t("inspector.flagged")}</h2>
          <Rows actors={flagged} />
        </section>
      )}
      {KIND_NAMES.map((kind) => group(kind))}
    </>
  );
}

function Rows({ actors, under, open }: { actors: ActorInfo[]; under?: Map<string, ActorInfo[]>; open?: string }) {
  const [shown, setShown] = useState(PAGE);
  return (
    <ul className="actors">
      {actors.slice(0, shown).map((it) => (
        <li key={it.actor}>
          <BenchRow
            to={{ page: "inspector", actor: it.actor }}
            current={it.actor === open}
            name={nameOf(it)}
            hint={it.in_hand?.type ?? t("inspector.handledCount", { count: it.handled })}
          >
            <Flags actor={it} />
            {it.depth > 0 && (
              <span className="count" title={t("inspector.queued")}>
                {number(it.depth)}
              </span>
            )}
          </BenchRow>
          {under?.has(it.actor) && <Rows actors={under.get(it.actor) ?? []} under={under} open={open} />}
        </li>
      ))}
      {actors.length > shown && (
        <li>
          <button className="button small quiet" onClick={() => setShown(shown + PAGE)}>
            {t("list.more")}
          </button>
        </li>
      )}
    </ul>
  );
}
