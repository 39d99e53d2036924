// Tracks the actors that this tab has paused. A pause lasts while its feed is open, and is not restored after
// a reconnect.

import { createStore } from "zustand/vanilla";
import { change, stream } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { ConnectionLost } from "../../core/tunnel/failure";
import { shared } from "../../core/tunnel/shared";

class Pauses {
  /** The active pauses. Each uses one of the tunnel's channels, which limits their number. */
  readonly held = createStore<{ actor: string; end: () => void }[]>(() => []);

  constructor(private readonly connection: Connection) {}

  /** Resolves once the actor is paused. `lost` is called if a lost link ends the pause. */
  pause(actor: string, lost: () => void): Promise<void> {
    const { link } = this.connection.state.getState();
    if (!link) return Promise.reject(new ConnectionLost("disconnected"));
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

  /** Resumes an actor, whichever client paused it. */
  async resume(actor: string): Promise<void> {
    await change(this.connection, "actor.resume", { actor });
    for (const pause of this.held.getState()) if (pause.actor === actor) pause.end();
  }

  endAll(): void {
    for (const { end } of this.held.getState()) end();
  }
}

const of = shared(Pauses);

/** Pauses outlive the Inspector page, so that the user can leave it to send the messages to step through. */
export const pausesOf = (connection: Connection) => of(connection, "");
