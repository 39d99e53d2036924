// Limits the bytes that a link has on their way, so that the network's buffers stay nearly empty and a small
// frame never waits long behind an upload. `src/protocol/pacer.rs` has the same rules, and explains them.

const TARGET_DELAY = 250;
const MIN_WINDOW = 16 << 10;
const FIRST_WINDOW = 32 << 10;
const MAX_WINDOW = 8 << 20;
const MAX_GROWTH = 4;
const MIN_PIECE = 4 << 10;
/** A channel with less than this on its way may send a small frame although the window is full. */
const URGENT_ALLOWANCE = 4 << 10;
const IDLE = 2_000;
const SHORTEST_EXPIRY = 10_000;
const MAX_RECENT = 256;

/** Times are in milliseconds, and the caller passes them in. */
export class Pacer {
  /** How long the last ping took. */
  roundTrip = 0;
  private window = FIRST_WINDOW;
  /** The bytes sent so far, those that a ping has followed, and those that have arrived. */
  private sent = 0;
  private pinged = 0;
  private arrived = 0;
  private readonly pings: { at: number; sent: number; inFlight: number }[] = [];
  private readonly recent: { channel: number; size: number; end: number }[] = [];
  /** The round trip through empty buffers. */
  private shortest = { time: Infinity, measured: 0 };
  private lastSent = 0;

  /** The largest payload for a frame, and the bytes between two pings. */
  get piece(): number {
    return Math.max(Math.floor(this.window / 8), MIN_PIECE);
  }

  get hasRoom(): boolean {
    return this.sent - this.arrived < this.window;
  }

  get wantsPing(): boolean {
    return this.sent - this.pinged >= this.piece;
  }

  /** The bytes that must reach the host before the next pong can come. */
  get aheadOfPing(): number {
    return (this.pings[0]?.sent ?? this.arrived) - this.arrived;
  }

  admitsSmall(channel: number): boolean {
    const own = (it: Pacer["recent"][0]) => (it.channel === channel && it.end > this.arrived ? it.size : 0);
    return this.hasRoom || this.recent.reduce((sum, it) => sum + own(it), 0) < URGENT_ALLOWANCE;
  }

  /** After a pause, the network may have changed, so the window starts again. */
  restartIfIdle(now: number): void {
    if (this.pings.length || now - this.lastSent <= IDLE) return;
    this.window = Math.min(this.window, FIRST_WINDOW);
    this.pinged = this.arrived = this.sent;
  }

  dataSent(now: number, channel: number, size: number): void {
    this.sent += size;
    this.lastSent = now;
    if (this.recent.push({ channel, size, end: this.sent }) > MAX_RECENT) this.recent.shift();
  }

  pingSent(now: number): void {
    this.pinged = this.sent;
    this.pings.push({ at: now, sent: this.sent, inFlight: this.sent - this.arrived });
  }

  pongReceived(now: number): void {
    const ping = this.pings.shift();
    if (!ping) return;
    this.arrived = ping.sent;
    this.roundTrip = Math.max(now - ping.at, 1);
    const expired = ping.inFlight <= MIN_WINDOW + MIN_PIECE && now - this.shortest.measured > SHORTEST_EXPIRY;
    if (expired || this.roundTrip < this.shortest.time) this.shortest = { time: this.roundTrip, measured: now };

    const target = this.shortest.time + TARGET_DELAY;
    const fitting = ping.inFlight * Math.min(target / this.roundTrip, MAX_GROWTH);
    // A prompt pong with little in flight says nothing about what the link could carry.
    const floor = this.roundTrip <= target ? this.window : MIN_WINDOW;
    this.window = Math.min(Math.max(fitting, floor), MAX_WINDOW);
  }
}
