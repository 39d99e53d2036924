// The sheet that grants or revokes an agent's permission to start conversations of its own.

import { useCan } from "../host/hooks";
import { t } from "../../core/i18n";
import { Group } from "../list/Rows";
import type { ChatState, ConversationId } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useDelegation } from "./useDelegation";

interface Props {
  conversation: ConversationId;
  chat?: ChatState;
  onClose: () => void;
}

export function Delegation({ conversation, chat, onClose }: Props) {
  const { toggle, status, error, children } = useDelegation(conversation, chat);
  const allowed = useCan("chat.delegate", "agent");
  const enables = status === "off" || status === "revoked" || status === "enabling";
  const waiting = status === "enabling" || status === "revoking";
  const flip = () => void (enables ? toggle.enable() : toggle.revoke());
  return (
    <Sheet title={t("delegation.title")} onClose={onClose}>
      <p className="soft">{t("delegation.hint")}</p>
      <div className="card delegation" data-status={status}>
        <p className="line" role="status">
          <span className="grow">
            <strong>{t(`delegation.${status}.title`)}</strong>
            <span className="soft">{t(`delegation.${status}.hint`)}</span>
          </span>
        </p>
      </div>
      <Problem error={error} />
      {allowed ? (
        // The same element serves every state, so that it keeps the focus.
        <button
          className={`button ${enables ? "primary" : "danger"}`}
          aria-disabled={waiting}
          data-guarded
          onClick={() => !waiting && flip()}
        >
          {t(enables ? "delegation.enable" : "delegation.revoke")}
        </button>
      ) : (
        <p className="soft">{t("chat.readOnly")}</p>
      )}
      <Group title={t("delegation.children")} conversations={children} />
    </Sheet>
  );
}
