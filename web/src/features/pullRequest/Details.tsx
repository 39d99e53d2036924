// A pull request's checks and comments, each with a button that sends it to the conversation's agent.

import { Check, CircleCheck, CircleDashed, CircleMinus, CircleSlash, CircleX, Send } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import type { ConversationId, PrSend, PullRequest, WorkspaceId } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { escapeInvisible } from "../../ui/visibleControls";
import { useCan, useChange, useOnline, useQuery } from "../host/hooks";
import { refreshPullRequests } from "./usePullRequest";
import { WebLink } from "./WebLink";

const ICONS = {
  failed: CircleX,
  pending: CircleDashed,
  cancelled: CircleSlash,
  passed: CircleCheck,
  skipped: CircleMinus,
};

interface Props {
  pull: PullRequest;
  /** Why `pull` may be out of date. */
  error?: unknown;
  workspace: WorkspaceId;
  conversation?: ConversationId;
}

export default function Details({ pull, error, workspace, conversation }: Props) {
  const [round, setRound] = useState(0);
  const [sent, setSent] = useState<string[]>([]);
  const discussion = useQuery("pr.comments", { workspace }, round);
  const change = useChange();
  const online = useOnline();
  const action = useAction();
  const canSend = useCan("pr.send", "agent");
  const comments = discussion.value?.comments ?? [];
  const unsent = comments.map(({ id }) => id).filter((id) => !sent.includes(id));

  async function send(params: PrSend, ids: string[]) {
    try {
      await change("pr.send", params);
      setSent((before) => [...before, ...ids]);
    } catch (failure) {
      // The check or the comment may have changed, so show what GitHub has now.
      refreshPullRequests();
      setRound(round + 1);
      throw failure;
    }
  }

  function sendButton(label: string, feedback: Omit<PrSend, "conversation">) {
    if (!canSend || !conversation) return null;
    const ids = feedback.comments ?? [feedback.check ?? ""];
    const done = ids.every((id) => sent.includes(id));
    return (
      <button
        className="button small"
        data-guarded
        disabled={done || action.busy || !online}
        onClick={() => action.run(() => send({ conversation, ...feedback }, ids))}
      >
        {done ? <Check /> : <Send />}
        {done ? t("pull.sent") : label}
      </button>
    );
  }

  return (
    <>
      <p className="actions">
        <span className="grow soft">
          {[
            t(`pull.state.${pull.state}`),
            t("pull.into", { base: pull.base }),
            pull.review && t(`pull.review.${pull.review}`),
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
        <WebLink url={pull.url}>{t("pull.view")}</WebLink>
      </p>
      <Problem error={action.error ?? error} />
      <section className="pull-section" aria-label={t("pull.checks")}>
        <h3 className="heading">{t("pull.checks")}</h3>
        {!pull.checks.length && <p className="soft">{t("pull.noChecks")}</p>}
        <ul className="card">
          {pull.checks.map(({ id, name, state, url }) => {
            const Icon = ICONS[state];
            return (
              <li key={id} className="line pull-check" data-state={state}>
                <Icon role="img" aria-label={t(`pull.check.${state}`)} />
                <span className="grow">
                  <WebLink url={url}>{name}</WebLink>
                </span>
                {state === "failed" && sendButton(t("pull.send"), { check: id })}
              </li>
            );
          })}
        </ul>
        {pull.more_checks && <p className="soft">{t("pull.more")}</p>}
      </section>
      <section className="pull-section" aria-label={t("pull.comments")}>
        <div className="actions">
          <h3 className="heading grow">{t("pull.comments")}</h3>
          {comments.length > 1 && sendButton(t("pull.sendAll"), { comments: unsent })}
        </div>
        <Problem error={discussion.error} />
        {!discussion.error && !comments.length && (
          <p className="soft">{t(discussion.value ? "pull.noComments" : "app.loading")}</p>
        )}
        {discussion.value?.more && <p className="soft">{t("pull.more")}</p>}
        <ul className="card">
          {comments.map(({ id, author, place, text }) => (
            <li key={id} className="pull-comment">
              <div className="actions">
                <span className="grow">
                  <strong>{author}</strong> {place && <code className="soft">{place}</code>}
                </span>
                {sendButton(t("pull.send"), { comments: [id] })}
              </div>
              {/* Not Markdown, which could hide words from the user that the agent would read. */}
              <p className="verbatim">{escapeInvisible(text)}</p>
            </li>
          ))}
        </ul>
      </section>
    </>
  );
}
