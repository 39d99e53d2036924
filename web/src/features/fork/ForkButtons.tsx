// The controls that lead to a fork, and the link from a fork to its original.

import { ArrowRightLeft, CornerLeftUp, GitFork, PencilLine } from "lucide-react";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import type { ChatState, ConversationId, TranscriptRecord } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { MenuItem } from "../../ui/MenuItem";
import { useAction } from "../../ui/useAction";
import { useCan, useOnline, useOverview } from "../host/hooks";
import { titleOf } from "../list/status";
import { useTranscriptScope } from "../transcript/context";
import { requestFork } from "./request";

export function ForkTurn({ conversation, order }: { conversation: ConversationId; order: number }) {
  const online = useOnline();
  const { transcript } = useTranscriptScope();
  if (!useCan("chat.fork", "agent") || !transcript) return null;
  return (
    <IconButton
      icon={GitFork}
      label={t("fork.title.fork")}
      disabled={!online}
      onClick={() => requestFork({ kind: "fork", conversation, order })}
    />
  );
}

interface RecordProps {
  conversation: ConversationId;
  record: TranscriptRecord;
  /** The record's whole text, or a function that fetches it. */
  text: string | (() => Promise<string>);
  onChosen: () => void;
}

export function ForkRecord({ conversation, record, text, onChosen }: RecordProps) {
  const online = useOnline();
  const { run, busy } = useAction("toast");
  const isForkable = record.kind === "user" || (record.kind === "agent" && record.turn > 0);
  if (!useCan("chat.fork", "agent") || !isForkable) return null;

  async function choose() {
    const { order } = record;
    if (record.kind === "user") {
      const { attachments, mentions } = record;
      const prompt = { text: typeof text === "string" ? text : await text(), attachments, mentions };
      requestFork({ kind: "edit", conversation, order, prompt });
    } else {
      requestFork({ kind: "fork", conversation, order });
    }
    onChosen();
  }
  return (
    <MenuItem
      icon={record.kind === "user" ? PencilLine : GitFork}
      label={t(record.kind === "user" ? "fork.title.edit" : "fork.title.fork")}
      disabled={!online || busy}
      onClick={() => run(choose)}
    />
  );
}

export function ContinueElsewhere({ conversation }: { conversation: ConversationId }) {
  if (!useCan("chat.fork", "agent")) return null;
  return (
    <button className="button small" onClick={() => requestFork({ kind: "continue", conversation })}>
      <ArrowRightLeft />
      {t("fork.title.continue")}
    </button>
  );
}

/** Shows nothing once the original is deleted. */
export function ForkedFrom({ chat }: { chat: ChatState }) {
  const source = useOverview().conversations?.find(({ id }) => id === chat.forked_from);
  if (!source) return null;
  return (
    <div className="chip-strip family">
      <a className="chip" href={href({ page: "conversation", id: source.id })}>
        <CornerLeftUp />
        <span className="clip">{t("fork.from", { title: titleOf(source) })}</span>
      </a>
    </div>
  );
}
