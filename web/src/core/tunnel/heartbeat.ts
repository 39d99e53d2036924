// Decides when to ping a link and when it has timed out. The caller passes in the time.

const PING_EVERY = 15_000;
/** If a request gets no response for this long, the link is pinged. */
const OVERDUE = 2_000;
/** If a ping gets no response for this long, the link is dead. */
const PING_TIMEOUT = 6_000;
/** The slowest supported link, in bytes a millisecond. A ping behind an upload gets extra time at this rate. */
const SLOWEST = 4;
/** A longer gap between ticks means that the page was frozen, and could not have received a response. */
const FROZEN = 5_000;

export class Heartbeat {
  private lastPing: number;
  private lastTick: number;
  private unansweredRequestAt?: number;
  private unansweredPingAt?: number;

  constructor(
    now: number,
    private readonly ping: () => void,
  ) {
    this.lastPing = this.lastTick = now;
  }

  frameReceived(): void {
    this.unansweredRequestAt = this.unansweredPingAt = undefined;
  }

  expectReply(now: number): void {
    this.unansweredRequestAt ??= now;
  }

  probe(now: number): void {
    this.lastPing = now;
    this.unansweredPingAt ??= now;
    this.ping();
  }

  /** Pings if a ping is due. Returns whether the link still counts as alive. */
  tick(now: number, bytesInFlight: number): boolean {
    const frozen = Math.abs(now - this.lastTick) > FROZEN;
    this.lastTick = now;
    if (frozen) this.unansweredPingAt = undefined;
    const overdue = this.unansweredPingAt === undefined && now - (this.unansweredRequestAt ?? now) >= OVERDUE;
    if (frozen || overdue || now - this.lastPing >= PING_EVERY) this.probe(now);
    return now - (this.unansweredPingAt ?? now) < PING_TIMEOUT + bytesInFlight / SLOWEST;
  }
}
