// The card that says what happened while the user was away, on one host or on several.

import { X } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import type { Summary } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { EachHost, useHostViews, useMachineName } from "../host/allHosts";
import { useHost, useOverview } from "../host/hooks";
import { groupOf } from "../list/status";
import { News } from "./News";
import "./since.css";

/** The conversations of a host that are shown at first, and added by each "Show more". */
const BATCH = 4;

export default function Card() {
  const views = useHostViews();
  const dismiss = () => views.forEach(({ host }) => host.absence.dismiss());
  return (
    <section className="since" aria-label={t("since.title")}>
      <header>
        <h2 className="heading">{t("since.title")}</h2>
        <IconButton icon={X} label={t("since.dismiss")} onClick={dismiss} />
      </header>
      <EachHost>
        <HostNews />
      </EachHost>
    </section>
  );
}

function HostNews() {
  const news = useStore(useHost().absence.news);
  const { conversations = [] } = useOverview();
  const machine = useMachineName();
  const [shown, setShown] = useState(BATCH);
  const digests = new Map(news.map((digest) => [digest.conversation, digest]));
  const needsUser = (summary: Summary) => Number(groupOf(summary) === "needs");
  // An ask from before the user left is waiting too.
  const rows = conversations
    .filter(({ id, state }) => digests.has(id) || state === "asking")
    .sort((a, b) => needsUser(b) - needsUser(a));
  return (
    <>
      {rows.slice(0, shown).map((summary) => (
        <News key={summary.id} summary={summary} digest={digests.get(summary.id)} machine={machine} />
      ))}
      {rows.length > shown && (
        <button className="button quiet small" onClick={() => setShown(shown + BATCH)}>
          {t("since.more", { count: rows.length - shown })}
        </button>
      )}
    </>
  );
}
