// The actors that this tab has paused. A pause is an open feed, and one that ends is never opened again unasked.

import { createStore } from "zustand/vanilla";
import { change, stream } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { Lost } from "../../core/tunnel/failure";
import { shared } from "../../core/tunnel/shared";

class Pauses {
  /** Each holds one of the tunnel's channels, which bounds them. */
  readonly held = createStore<{ actor: string; end: () => void }[]>(() => []);

  constructor(private readonly connection: Connection) {}

  /** Resolves once the actor is paused. `lost` is called if the pause goes with its link. */
  pause(actor: string, lost: () => void): Promise<void> {
    const { link } = this.connection.state.getState();
    if (!link) return Promise.reject(new Lost("disconnected"));
    const ending = new AbortController();
    const pause = { actor, end: () => ending.abort() };
    return new Promise((resolve, reject) => {
      const paused = () => {
        this.held.setState((held) => [...held, pause], true);
        resolve();
      };
      stream(link, { method: "actor.pause", params: { actor } }, paused, ending.signal)
        .then(resolve, (error: unknown) => {
          if (!ending.signal.aborted && this.held.getState().includes(pause)) lost();
          throw error;
        })
        .catch(reject)
        .finally(() => this.held.setState((held) => held.filter((it) => it !== pause), true));
    });
  }

  /** Whoever paused it. */
  async resume(actor: string): Promise<void> {
    await change(this.connection, "actor.resume", { actor });
    for (const pause of this.held.getState()) if (pause.actor === actor) pause.end();
  }

  endAll(): void {
    for (const { end } of this.held.getState()) end();
  }
}

const of = shared(Pauses);

/** They outlast the Inspector's page, so that a person can go and send the messages to be stepped through. */
export const pausesOf = (connection: Connection) => of(connection, "");
