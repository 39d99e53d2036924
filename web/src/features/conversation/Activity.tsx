// Shows what the agent is doing, or offers to continue a turn that was interrupted.

import { Play } from "lucide-react";
import { useStore } from "zustand";
import { useCan, useHost } from "../host/hooks";
import { FailureLink } from "../host/WorkbenchLinks";
import { t } from "../../core/i18n";
import { explainNotice } from "../../core/i18n/explain";
import { Mark } from "../list/Mark";
import type { ChatState } from "../../core/protocol/types";
import { BLANK } from "../../core/storage/drafts";
import { useAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { Limited } from "../usage/Limited";
import { ResumeFailed } from "./ResumeFailed";

export function Activity({ chat, agent }: { chat: ChatState; agent: string }) {
  const { outbox } = useHost();
  const canWrite = useCan("chat.send", "agent");
  const { run, busy } = useAction("toast");
  const sending = useStore(outbox.messages).some((it) => it.conversation === chat.id && !it.held && !it.withdrawn);

  if (chat.state === "starting" || chat.state === "running") {
    return (
      <p className="activity soft">
        <Mark signal={chat.state} />
        {chat.stopping ? t("chat.stopping") : <Progress chat={chat} agent={agent} />}
      </p>
    );
  }
  if (chat.resume_failed) return <ResumeFailed chat={chat} agent={agent} />;
  // An agent that failed before any message was waiting leaves no notice in the transcript.
  if (chat.state === "failed" && chat.detail && !chat.title) {
    return <p className="problem verbatim">{explainNotice("failed", chat.detail)}</p>;
  }
  if (chat.state === "failed" && !chat.needs_sign_in) {
    return (
      <div className="activity">
        <FailureLink conversation={chat.id} />
      </div>
    );
  }
  const resume = () => outbox.add(chat.id, { ...BLANK, text: t("chat.continueText") });
  if (chat.state === "rate_limited")
    return <Limited chat={chat} continueNow={busy || sending ? undefined : () => run(resume)} />;
  if (chat.state !== "interrupted" || !canWrite) return null;
  return (
    <div className="activity soft">
      <span className="grow">{t("chat.interrupted")}</span>
      <button className="button small primary" data-guarded disabled={busy || sending} onClick={() => run(resume)}>
        <Play />
        {t("chat.continue")}
      </button>
    </div>
  );
}

function Progress({ chat, agent }: { chat: ChatState; agent: string }) {
  const now = useNow();
  if (!chat.silent_since) return t(chat.state === "starting" ? "chat.starting" : "chat.working", { agent });
  return t("chat.silent", { agent, count: Math.max(1, Math.floor((now - Date.parse(chat.silent_since)) / 60_000)) });
}
