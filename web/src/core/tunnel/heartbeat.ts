// Decides when to ping a link, and what its silence means. The caller passes in the time.

const PING_EVERY = 15_000;
/** If a request gets no response for this long, the link is pinged. */
const OVERDUE = 1_000;
/** For this long after a request or a reply, more is likely to be due, so a short silence leads to a ping. */
const ACTIVE_FOR = 30_000;
const ACTIVE_SILENCE = 2_000;
/** If a ping gets no response for this long, or for three round trips, the link may be dead. */
const SUSPECT_AFTER = 1_000;
/** The link counts as dead this much later. */
const DEAD_AFTER = 5_000;
/** The slowest supported link, in bytes a millisecond. A ping behind an upload gets extra time at this rate. */
const SLOWEST = 4;
/** A longer gap between ticks means that the page was frozen, and could not have received a response. */
const FROZEN = 5_000;
/** A round trip that was measured across a stall or a freeze says little about the next. */
const LONGEST_ROUND_TRIP = 2_000;

export type Health = "alive" | "suspect" | "dead";

export class Heartbeat {
  private lastPing: number;
  private lastTick: number;
  private lastHeard: number;
  private lastActive = -Infinity;
  private unansweredRequestAt?: number;
  private unansweredPingAt?: number;

  constructor(
    now: number,
    private readonly ping: () => void,
  ) {
    this.lastPing = this.lastTick = this.lastHeard = now;
  }

  frameReceived(now: number, isData: boolean): void {
    this.unansweredRequestAt = this.unansweredPingAt = undefined;
    this.lastHeard = now;
    if (isData) this.lastActive = now;
  }

  expectReply(now: number): void {
    this.unansweredRequestAt ??= now;
    this.lastActive = now;
  }

  probe(now: number): void {
    this.lastPing = now;
    this.unansweredPingAt ??= now;
    this.ping();
  }

  /** Pings if a ping is due. */
  tick(now: number, path: { roundTrip: number; aheadOfPing: number }): Health {
    const frozen = Math.abs(now - this.lastTick) > FROZEN;
    this.lastTick = now;
    if (frozen) this.unansweredPingAt = undefined;
    const overdue = now - (this.unansweredRequestAt ?? now) >= OVERDUE;
    const quiet = now - this.lastActive < ACTIVE_FOR && now - this.lastHeard >= ACTIVE_SILENCE;
    const doubtful = this.unansweredPingAt === undefined && (overdue || quiet);
    if (frozen || doubtful || now - this.lastPing >= PING_EVERY) this.probe(now);

    const allowed = Math.max(SUSPECT_AFTER, 3 * Math.min(path.roundTrip, LONGEST_ROUND_TRIP));
    const late = now - (this.unansweredPingAt ?? now) - allowed;
    return late < 0 ? "alive" : late < DEAD_AFTER + path.aheadOfPing / SLOWEST ? "suspect" : "dead";
  }
}
