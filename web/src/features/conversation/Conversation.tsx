// The conversation page: the transcript, then open asks and queued messages, then the composer.

import { useEffect, useState, type ReactNode } from "react";
import { useCan, useFeed, useHost, useNames, useOnline, useOverview } from "../host/hooks";
import { AskCard } from "../asks/AskCard";
import { AskPlace } from "../asks/AskPlace";
import { Composer } from "../composer/Composer";
import { Delegation } from "../delegation/Delegation";
import { Family } from "../delegation/Family";
import { ForkedFrom } from "../fork/ForkButtons";
import { Forking } from "../fork/Forking";
import { t } from "../../core/i18n";
import { useAttendance } from "../notifications/useAttendance";
import type { ConversationId } from "../../core/protocol/types";
import { PullRequestStrip } from "../pullRequest/PullRequestChip";
import { Queue } from "../queue/Queue";
import { Unsent } from "../queue/Unsent";
import { useQueue } from "../queue/useQueue";
import { UnsentComments } from "../review/UnsentComments";
import { SignInPrompt } from "../signIn/SignInPrompt";
import { DraftEditor } from "../../core/sync/draft";
import { TranscriptPane } from "../transcript/TranscriptPane";
import { useLingering } from "../../ui/useLingering";
import { Activity } from "./Activity";
import { Gone } from "./Gone";
import { Header } from "./Header";
import "./conversation.css";

interface Props {
  id: ConversationId;
  order?: number;
  /** The button that opens the tools. */
  opener: ReactNode;
}

export function Conversation({ id, order, opener }: Props) {
  const host = useHost();
  const online = useOnline();
  const canWrite = useCan("chat.send", "agent");
  const { conversations, asks } = useOverview();
  const { value: chat, error } = useFeed("chat.watch", { conversation: id });
  const summary = chat ?? conversations?.find((it) => it.id === id);
  const { agent } = useNames(summary);
  const [editor] = useState(() => new DraftEditor(host, id));
  const [sent, setSent] = useState(0);
  const [delegating, setDelegating] = useState(false);
  const queue = useQueue(id, chat);
  const cards = useLingering(asks).filter(({ item }) => item.conversation === id);
  useEffect(() => editor.start(), [editor]);
  useAttendance(id);

  function discardDrafts() {
    editor.discard();
    host.reviews.forget(id);
    for (const draft of host.formDrafts.of(id)) host.formDrafts.discard(draft.id);
  }

  if (error) return <Gone conversation={id} editor={editor} />;
  return (
    <>
      <Header
        summary={summary}
        chat={chat}
        opener={opener}
        onDelegate={() => setDelegating(true)}
        onDeleted={discardDrafts}
      />
      {summary && <Family summary={summary} chat={chat} onOpen={() => setDelegating(true)} />}
      {chat && <ForkedFrom chat={chat} />}
      {summary && <Forking source={summary} />}
      {summary && <PullRequestStrip workspace={summary.workspace} conversation={id} />}
      {delegating && <Delegation conversation={id} chat={chat} onClose={() => setDelegating(false)} />}
      <TranscriptPane conversation={id} agent={agent} summary={summary} plan={chat?.plan} order={order} sent={sent} />
      <div className="dock">
        {cards.map(({ item, gone }) => (
          <AskPlace key={item.id} closed={gone}>
            <AskCard ask={item} />
          </AskPlace>
        ))}
        {chat && online && <Activity chat={chat} agent={agent} />}
        {chat && <SignInPrompt chat={chat} agent={agent} />}
        <UnsentComments conversation={id} />
        <Queue conversation={id} queue={queue} chat={chat} />
        <Unsent conversation={id} editor={editor} chat={chat} />
      </div>
      {canWrite ? (
        <Composer
          conversation={id}
          chat={chat}
          queue={queue}
          agent={agent}
          editor={editor}
          onSent={() => setSent(sent + 1)}
        />
      ) : (
        <p className="read-only soft">{t("chat.readOnly")}</p>
      )}
    </>
  );
}
