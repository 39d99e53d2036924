// The card for an ask: a request that blocks an agent until the user answers. The conversation and the inbox
// both use it.

import type { ReactNode } from "react";
import { useStore } from "zustand";
import { useCan, useHost, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { Mark } from "../list/Mark";
import type { AskAnswer, PendingAsk } from "../../core/protocol/types";
import { useAction } from "../../ui/useAction";
import type { AskBodyProps } from "./askBody";
import { Hand } from "./Hand";
import { Permission } from "./Permission";
import { Question } from "./Question";
import { Site } from "./Site";
import "./asks.css";

const BODIES = { permission: Permission, question: Question, hand: Hand, site: Site };

export function AskCard({ ask, children }: { ask: PendingAsk; children?: ReactNode }) {
  const { formDrafts } = useHost();
  const online = useOnline();
  const { run, busy } = useAction("toast");
  const draft = useStore(formDrafts.all, (all) => all.get(ask.id));
  const canAnswer = useCan("ask.answer", "agent");
  const Body = BODIES[ask.kind];
  const showsTitle = (ask.kind === "permission" || ask.kind === "question") && ask.title !== ask.detail;
  const answer = (given: Partial<AskAnswer>) =>
    run(() => formDrafts.answer({ ...given, conversation: ask.conversation, ask: ask.id }));
  const setDraft: AskBodyProps["setDraft"] = (typed) =>
    typed ? formDrafts.save({ ...typed, id: ask.id, conversation: ask.conversation }) : formDrafts.discard(ask.id);
  return (
    <article className="ask" aria-label={t(`ask.${ask.kind}`)}>
      <header>
        <Mark signal="asking" />
        <span className="heading">{t(`ask.${ask.kind}`)}</span>
        {children}
      </header>
      {showsTitle && <h2 className="verbatim">{ask.title}</h2>}
      <Body ask={ask} answer={answer} disabled={!online || busy || !canAnswer} draft={draft} setDraft={setDraft} />
      {!canAnswer && <p className="soft">{t("chat.readOnly")}</p>}
    </article>
  );
}
