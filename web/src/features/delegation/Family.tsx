// The strip under a conversation's title that shows whether it may delegate, and links to its parent or
// children.

import { CornerLeftUp, Network } from "lucide-react";
import { useOverview } from "../host/hooks";
import { href } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { Mark } from "../list/Mark";
import { signalOf, titleOf } from "../list/status";
import type { ChatState, ConversationId, Summary } from "../../core/protocol/types";
import { useDelegation } from "./useDelegation";
import "./delegation.css";

export function Family({ summary, chat, onOpen }: { summary: Summary; chat?: ChatState; onOpen: () => void }) {
  const { status, children } = useDelegation(summary.id, chat);
  const badge = status === "revoking" ? status : chat?.delegation && "on";
  // Sort by id, which is creation order, so that the children keep their positions as they work.
  const current = children.filter(({ archived }) => !archived).toSorted((a, b) => a.id.localeCompare(b.id));
  if (!badge && !summary.parent && !current.length) return null;
  return (
    <div className="chip-strip family" role="group" aria-label={t("delegation.title")}>
      {summary.parent && <Parent id={summary.parent} />}
      {badge && (
        <button className="chip" data-status={badge} onClick={onOpen}>
          <Network />
          {t(`delegation.sign.${badge}`)}
        </button>
      )}
      {current.map((child) => (
        <a
          key={child.id}
          className="chip child"
          href={href({ page: "conversation", id: child.id })}
          title={t(`state.${signalOf(child)}`)}
        >
          <Mark signal={signalOf(child)} />
          <span className="clip">{titleOf(child)}</span>
        </a>
      ))}
    </div>
  );
}

/** The parent may have been deleted, or be in a workspace that this device cannot access. */
function Parent({ id }: { id: ConversationId }) {
  const parent = useOverview().conversations?.find((it) => it.id === id);
  if (!parent) return <span className="chip">{t("delegation.child")}</span>;
  return (
    <a className="chip" href={href({ page: "conversation", id })}>
      <CornerLeftUp />
      <span className="clip">{t("delegation.parent", { title: titleOf(parent) })}</span>
    </a>
  );
}
