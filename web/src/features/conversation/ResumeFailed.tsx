// Offers a choice after an agent fails to resume its context: retry, or continue with only a recap.

import { RotateCw } from "lucide-react";
import { useCan, useChange } from "../host/hooks";
import { t } from "../../core/i18n";
import { explainNotice } from "../../core/i18n/explain";
import type { ChatState } from "../../core/protocol/types";
import { useAction } from "../../ui/useAction";

export function ResumeFailed({ chat, agent }: { chat: ChatState; agent: string }) {
  const change = useChange();
  const { run, busy } = useAction("toast");
  const canWrite = useCan("chat.start_afresh", "agent");
  const target = { conversation: chat.id };
  // With no message waiting, the agent was only woken, and its failure left no notice in the transcript.
  const waiting = chat.queue.some(({ reason }) => reason !== "revoked");
  return (
    <section className="card resume-failed" aria-label={t("resume.title")}>
      {!waiting && chat.detail && <p className="problem verbatim">{explainNotice("failed", chat.detail)}</p>}
      <p className="soft">{t("resume.hint", { agent })}</p>
      {canWrite && (
        <fieldset className="actions fill" disabled={busy}>
          <button className="button" data-guarded onClick={() => run(() => change("chat.start_afresh", target))}>
            {t("resume.afresh")}
          </button>
          <button
            className="button primary"
            data-guarded
            onClick={() => run(() => change(waiting ? "chat.resume" : "chat.wake", target))}
          >
            <RotateCw />
            {t("resume.retry")}
          </button>
        </fieldset>
      )}
    </section>
  );
}
