// Keeps a tunnel to one host open, and reconnects with exponential backoff when a link is lost.
//
// Silence does not tell a dead link from a slow network. So when a link falls silent, a spare is dialled beside
// it, and whichever answers first is kept.

import { createStore } from "zustand/vanilla";
import type { Code, Welcome } from "../protocol/types";
import type { Dial } from "./dial";
import { ConnectionLost } from "./failure";
import type { Link } from "./link";

const FIRST_RETRY = 250;
const LONGEST_RETRY = 8_000;
/** Each attempt is a call to the hub, whose rate is limited, and several hosts may be offline for days. */
const LONGEST_BACKGROUND_RETRY = 30_000;
/** A link that lasts this long resets the backoff. */
const STABLE_AFTER = 3_000;
/** A first spare gets this long to open, or twelve round trips, because it may go silent itself. */
const SPARE_TIMEOUT = 4_000;
/** Reasons for closing that a retry cannot fix. */
const FINAL = [
  "not_paired",
  "invitation_used",
  "invitation_expired",
  "invitation_invalid",
  "revoked",
  "handshake_failed",
  "request_denied",
  "expired",
  "machine_revoked",
  "machine_unknown",
] as const satisfies Code[];

export const finalReason = (code?: Code) => FINAL.find((known) => known === code);

/** Whether a new failure is only a consequence of the known reason, which then stays on screen. */
const isConsequence = ({ code }: ConnectionLost, known: ConnectionLost) =>
  code === "machine_offline" ? known.code === "shutting_down" : code === "disconnected" || code === "timed_out";

export interface ConnectionState {
  /** `offline` retries by itself. `refused` and `disconnected` wait for the user, `waiting` for the owner. */
  phase: "connecting" | "waiting" | "online" | "offline" | "refused" | "disconnected";
  link?: Link;
  /** The latest welcome. It is kept after its link closes. */
  welcome?: Welcome;
  reason?: ConnectionLost;
  /** Counts the times that the page has come back from being hidden, frozen or off the network. */
  wakes: number;
}

interface Attempt {
  hangUp: (reason: ConnectionLost) => void;
  openedAt?: number;
}

export class Connection {
  readonly state;
  /** True while the page shows another host. */
  inBackground = false;
  private current?: Attempt;
  private spare?: Attempt;
  private retry?: ReturnType<typeof setTimeout>;
  private failures = 0;

  constructor(
    private readonly dial: Dial,
    welcome?: Welcome,
  ) {
    this.state = createStore<ConnectionState>(() => ({ phase: "disconnected", welcome, wakes: 0 }));
  }

  connect(): void {
    if (this.current) return;
    this.state.setState({ phase: "connecting" });
    this.attempt();
  }

  disconnect(): void {
    clearTimeout(this.retry);
    this.state.setState({ phase: "disconnected", link: undefined });
    this.current?.hangUp(new ConnectionLost("disconnected"));
  }

  /** Call this when the page resumes: the link may have died unnoticed, or the network may be back. */
  wake(): void {
    const { phase, link, wakes } = this.state.getState();
    link?.probe();
    if (phase === "offline" && !this.current) this.attempt();
    this.state.setState({ wakes: wakes + 1 });
  }

  private attempt(): void {
    clearTimeout(this.retry);
    this.current = this.start();
  }

  private start(): Attempt {
    const attempt: Attempt = {
      hangUp: this.dial({
        waiting: () => attempt === this.current && this.state.setState({ phase: "waiting", reason: undefined }),
        opened: (link, welcome) => {
          attempt.openedAt = Date.now();
          if (attempt === this.spare) this.switchToSpare("connecting");
          link.onSuspicion = (suspect) => (suspect ? this.dialSpare(link) : this.dropSpare());
          this.state.setState({ phase: "online", link, welcome, reason: undefined });
        },
        closed: (reason) => {
          if (attempt === this.spare) this.spare = undefined;
          if (attempt === this.current) this.lost(attempt, reason);
        },
      }),
    };
    return attempt;
  }

  private lost({ openedAt = Infinity }: Attempt, reason: ConnectionLost): void {
    this.current = undefined;
    if (Date.now() - openedAt > STABLE_AFTER) this.failures = 0;
    if (this.spare && reason.code === "timed_out") return this.switchToSpare("offline", reason);
    this.dropSpare();
    if (this.state.getState().phase !== "disconnected") this.recover(reason);
  }

  private dialSpare({ roundTrip }: Link): void {
    const spare = (this.spare = this.start());
    const giveUp = () => {
      if (spare.openedAt !== undefined || (spare !== this.spare && spare !== this.current)) return;
      const again = spare === this.spare;
      spare.hangUp(new ConnectionLost("timed_out"));
      if (again) this.spare = this.start();
    };
    setTimeout(giveUp, Math.max(SPARE_TIMEOUT, 12 * roundTrip));
  }

  private dropSpare(): void {
    this.spare?.hangUp(new ConnectionLost("disconnected"));
  }

  private switchToSpare(phase: "connecting" | "offline", reason?: ConnectionLost): void {
    const silent = this.current;
    this.current = this.spare;
    this.spare = undefined;
    this.state.setState({ phase, link: undefined, reason });
    silent?.hangUp(new ConnectionLost("timed_out"));
  }

  private recover(reason: ConnectionLost): void {
    if (finalReason(reason.code)) return this.state.setState({ phase: "refused", link: undefined, reason });
    const atOnce = reason.code === "grant_changed";
    const longest = this.inBackground ? LONGEST_BACKGROUND_RETRY : LONGEST_RETRY;
    const delay = Math.min(FIRST_RETRY * 2 ** this.failures++, longest) * (0.5 + Math.random() / 2);
    this.retry = setTimeout(() => this.attempt(), atOnce ? 0 : delay);
    const known = this.state.getState().reason;
    const first = known && isConsequence(reason, known) ? known : reason;
    this.state.setState({ phase: atOnce ? "connecting" : "offline", link: undefined, reason: first });
  }
}
