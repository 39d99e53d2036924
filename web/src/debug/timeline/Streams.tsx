// Lists the log's streams by kind, with the most recently written first.

import { RotateCw } from "lucide-react";
import { useState } from "react";
import { useQuery } from "../../features/host/hooks";
import { EVERYTHING } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { ago, number } from "../../core/i18n/format";
import { IconButton } from "../../ui/IconButton";
import { Problem } from "../../ui/Page";
import { useNow } from "../../ui/useNow";
import { KindGroup } from "../workbench/KindGroup";
import { KIND_NAMES, titleOf, type Kind } from "../workbench/names";
import { BenchRow } from "../workbench/Workbench";

/** How many streams of each kind are shown before "Show more". */
const INITIAL_STREAMS = 5;

export function Streams({ open }: { open?: string }) {
  const now = useNow();
  const [version, setVersion] = useState(0);
  return (
    <>
      <div className="whole-log">
        <BenchRow
          to={{ page: "timeline", stream: EVERYTHING }}
          current={open === EVERYTHING}
          name={t("timeline.whole")}
          hint={t("timeline.wholeHint")}
        />
        <IconButton icon={RotateCw} label={t("timeline.refresh")} onClick={() => setVersion(version + 1)} />
      </div>
      {KIND_NAMES.map((kind) => (
        <OfKind key={kind} kind={kind} open={open} now={now} version={version} />
      ))}
    </>
  );
}

function OfKind({ kind, open, now, version }: { kind: Kind; open?: string; now: number; version: number }) {
  const [before, setBefore] = useState<number>();
  const [all, setAll] = useState(false);
  const { value, error } = useQuery("log.streams", { kind, before }, version);
  if (!value || (!value.streams.length && !before)) return <Problem error={error} />;
  const { streams, next } = value;
  const shown = streams.filter(({ stream }, index) => all || index < INITIAL_STREAMS || stream === open);
  const more = (label: string, act: () => void) => (
    <button className="button small quiet" onClick={act}>
      {label}
    </button>
  );
  return (
    <KindGroup kind={kind} count={number(streams.length) + (next || before ? "+" : "")}>
      {before && more(t("timeline.newest"), () => setBefore(undefined))}
      {shown.map(({ stream, caption, first, revision, time, fault }) => (
        <BenchRow
          key={stream}
          to={{ page: "timeline", stream }}
          current={stream === open}
          name={titleOf(stream, caption)}
          hint={[
            t("timeline.count", { count: revision - first + 1 }),
            time && ago(time, now),
            kind === "tunnel" && caption,
          ]
            .filter(Boolean)
            .join(" · ")}
        >
          {fault && <span className="tag bad">{t("timeline.unreadable")}</span>}
        </BenchRow>
      ))}
      {shown.length < streams.length
        ? more(t("list.more"), () => setAll(true))
        : next && more(t("timeline.older"), () => setBefore(next))}
    </KindGroup>
  );
}
