// Decides when to ping and when to give a link up. It has no clock: it is told the time.

const PING_EVERY = 15_000;
/** How long a request may meet with silence before the link is doubted. */
const OVERDUE = 2_000;
/** How long a ping may meet with silence. */
const PATIENCE = 6_000;
/** Bytes a millisecond on the slowest link worth keeping. A ping waits its turn behind an upload. */
const SLOWEST = 4;
/** A longer gap between ticks means that the page was frozen, and could not have heard an answer. */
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

  /** Whether the link still counts as alive. */
  tick(now: number, bytesInFlight: number): boolean {
    const frozen = Math.abs(now - this.ticked) > FROZEN;
    this.ticked = now;
    if (frozen) this.doubted = undefined;
    const overdue = this.doubted === undefined && now - (this.asked ?? now) >= OVERDUE;
    if (frozen || overdue || now - this.pinged >= PING_EVERY) this.probe(now);
    return now - (this.doubted ?? now) < PATIENCE + bytesInFlight / SLOWEST;
  }
}
