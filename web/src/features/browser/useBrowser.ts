// Shares one `RemoteBrowser` per workspace between the panel, its button and the ask cards.

import { useEffect } from "react";
import { useStore } from "zustand";
import { useCan, useHost, useNames, useOnline, useOverview } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId, WorkspaceId } from "../../core/protocol/types";
import { shared } from "../../core/tunnel/shared";
import { RemoteBrowser } from "./remote";
import { deskOf } from "./state";

export const browserOf = shared(RemoteBrowser);

export type Browser = ReturnType<typeof useBrowser>;

/** Returns the browser's state for one desk. It has no status without a workspace or the browser scope. */
export function useBrowser(workspace: WorkspaceId | undefined, conversation?: ConversationId) {
  const online = useOnline();
  const allowed = useCan("browser.status", "browser") && workspace !== undefined;
  const remote = browserOf(useHost().connection, workspace ?? "");
  useEffect(() => (allowed ? remote.follow() : undefined), [allowed, remote]);
  const { intent, ...state } = useStore(remote.state);
  const { agent } = useNames(useOverview().conversations?.find(({ id }) => id === conversation));

  const desk = deskOf(state.status, conversation);
  const holder = online ? state.status?.holder : undefined;
  const wanted = intent !== undefined && intent.conversation === conversation;
  return {
    ...state,
    remote,
    allowed,
    conversation,
    desk,
    /** Whether this tab controls the desk, or will as soon as it can. */
    wanted,
    driving: state.driving && wanted,
    /** The name of the device that has control, unless it is this tab. */
    otherHolder: holder && !holder.yours && !remote.took(holder.hold) ? holder.name : undefined,
    /**
     * The agent's name, if it is waiting for help or for a holder to finish. An ask about a site also parks
     * the agent, but has its own card.
     */
    waitingAgent: desk?.hand || (desk?.parked && holder) ? agent || t("browser.agent") : undefined,
  };
}

/** Says who controls the browser and who is waiting, in a sentence or two. */
export function describeControl({ driving, otherHolder, waitingAgent, desk }: Browser): string {
  const driver = driving ? t("browser.youDrive") : otherHolder && t("browser.drives", { name: otherHolder });
  const wait = desk?.hand ? (driver ? "browser.waits" : "browser.needsHand") : "browser.parked";
  return [driver, waitingAgent && t(wait, { agent: waitingAgent })].filter(Boolean).join(" ");
}
