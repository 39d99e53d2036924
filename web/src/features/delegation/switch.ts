// Turns a conversation's delegation on and off. A change shows as pending until the host confirms it.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { ConversationId } from "../../core/protocol/types";
import { call, change, retryAcrossLinks } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";

export interface SwitchState {
  /** The progress of this tab's last request. */
  step?: "enabling" | "revoking" | "revoked";
  error?: unknown;
}

export class DelegationSwitch {
  readonly state = createStore<SwitchState>(() => ({}));

  constructor(
    private readonly connection: Connection,
    private readonly conversation: ConversationId,
  ) {}

  enable(): Promise<void> {
    const params = { conversation: this.conversation, enabled: true };
    return this.track("enabling", change(this.connection, "chat.delegate", params));
  }

  /** Unlike other changes, this retries without a timeout, because a late revocation is still wanted. */
  revoke(): Promise<void> {
    const params = { conversation: this.conversation, enabled: false };
    const request = { method: "chat.delegate", params, id: uuid() } as const;
    const { signal } = new AbortController();
    const answer = retryAcrossLinks(this.connection, signal, (link) => call(link, request));
    return this.track("revoking", answer, "revoked");
  }

  private async track(step: SwitchState["step"], answer: Promise<unknown>, next?: SwitchState["step"]): Promise<void> {
    this.state.setState({ step }, true);
    try {
      await answer;
      this.state.setState({ step: next }, true);
    } catch (error) {
      this.state.setState({ error }, true);
    }
  }
}
