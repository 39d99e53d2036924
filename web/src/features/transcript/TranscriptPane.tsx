// Opens a transcript, and shows a placeholder until it has records.

import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useHost, useOnline } from "../host/hooks";
import { useMarkdownReady } from "../markdown/LazyMarkdown";
import { t } from "../../core/i18n";
import type { ConversationId, Step, Summary } from "../../core/protocol/types";
import { Reading } from "../../core/sync/reading";
import { Transcript } from "../../core/sync/transcript";
import { Empty, Problem } from "../../ui/Page";
import { useRoute } from "../../ui/useRoute";
import { useVisible } from "../../ui/useVisible";
import { useWider } from "../../ui/useWider";
import { TranscriptScope, TranscriptContext } from "./context";
import { RecordList } from "./RecordList";
import { RowSheet } from "./RowSheet";
import "./transcript.css";
import "./folds.css";

/** On a narrower screen, an open tool covers the transcript. See `tools.css`. */
const BESIDE_WIDTH = 1200;

interface Props {
  conversation: ConversationId;
  agent: string;
  summary?: Summary;
  /** The plan of the running turn. */
  plan?: Step[];
  /** The record to open at, rather than the first unread one or the end. */
  order?: number;
  /** The number of messages sent from this page. Each increment scrolls to the end. */
  sent: number;
}

export function TranscriptPane({ conversation, agent, summary, plan, order, sent }: Props) {
  const host = useHost();
  const online = useOnline();
  const [transcript] = useState(() => new Transcript(host, conversation));
  const route = useRoute();
  const query = route.page === "conversation" ? route.query : undefined;
  const [scope] = useState(() => {
    const scope = new TranscriptScope(conversation, transcript);
    // The words that were searched for may be inside a tool call or a thought.
    if (order && query) scope.fold(order, true);
    return scope;
  });
  useEffect(() => transcript.start(), [transcript]);
  const view = useStore(transcript.view);
  // Rows that were drawn plain first would all change their height.
  const canDraw = useMarkdownReady();
  const [reading] = useState(() => new Reading(host.connection, conversation, summary));
  const isCovered = !useWider(BESIDE_WIDTH) && route.page === "conversation" && route.tool !== undefined;
  const visible = useVisible() && !isCovered;
  useEffect(() => (visible ? reading.arrive() : undefined), [reading, visible]);
  // An agent that fails to start can leave a conversation unread that has no record.
  const seesNothing = useStore(reading.state, ({ present }) => present) && view.loaded && !view.end;
  useEffect(() => {
    if (seesNothing && summary) reading.saw(0, 0, summary);
  }, [reading, seesNothing, summary]);

  return (
    <section className="transcript" aria-label={t("transcript.title")} aria-busy={!view.loaded || !canDraw}>
      <Problem error={view.failure} />
      {!view.loaded && <p className="empty soft">{t(online ? "app.loading" : "transcript.uncached")}</p>}
      {view.loaded && !view.end && <Empty title={t("transcript.empty", { agent })} hint={t("transcript.emptyHint")} />}
      <TranscriptContext value={scope}>
        {view.end > 0 && canDraw && (
          <RecordList
            transcript={transcript}
            view={view}
            reading={reading}
            summary={summary}
            plan={plan}
            order={order}
            query={query}
            sent={sent}
          />
        )}
        {/* A covered transcript is invisible, and a modal sheet inside it would block the page unseen. */}
        {!isCovered && <RowSheet view={view} />}
      </TranscriptContext>
    </section>
  );
}
