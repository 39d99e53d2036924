// Decides when to ping a link and when it has timed out. The caller passes in the time.

const PING_EVERY = 15_000;
/** If a request gets no response for this long, the link is pinged. */
const OVERDUE = 2_000;
/** If a ping gets no response for this long, the link is dead. */
const PATIENCE = 6_000;
/** The slowest supported link, in bytes a millisecond. A ping behind an upload gets extra time at this rate. */
const SLOWEST = 4;
/** A longer gap between ticks means that the page was frozen, and could not have received a response. */
const FROZEN = 5_000;

export class Heartbeat {
  private pinged: number;
  private ticked: number;
  private asked?: number;
  private doubted?: number;

  constructor(
    now: number,
    private readonly ping: () => void,
  ) {
    this.pinged = this.ticked = now;
  }

  heard(): void {
    this.asked = this.doubted = undefined;
  }

  expectReply(now: number): void {
    this.asked ??= now;
  }

  probe(now: number): void {
    this.pinged = now;
    this.doubted ??= now;
    this.ping();
  }

  /** Pings if a ping is due. Returns whether the link still counts as alive. */
  tick(now: number, bytesInFlight: number): boolean {
    const frozen = Math.abs(now - this.ticked) > FROZEN;
    this.ticked = now;
    if (frozen) this.doubted = undefined;
    const overdue = this.doubted === undefined && now - (this.asked ?? now) >= OVERDUE;
    if (frozen || overdue || now - this.pinged >= PING_EVERY) this.probe(now);
    return now - (this.doubted ?? now) < PATIENCE + bytesInFlight / SLOWEST;
  }
}
