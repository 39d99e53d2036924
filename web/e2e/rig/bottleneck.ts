// One direction of a slow link, which the connections of a `Network` share.

import type { Socket } from "node:net";

const PACKET = 1460;
const TICK_MS = 10;
/** What a connection may have waiting. Beyond this, its sender's socket fills up. */
const BUFFER = 256 << 10;

export interface Speed {
  roundTripMs: number;
  /** In each direction. */
  bytesPerSecond: number;
}

/** One direction of one connection. */
export interface Flow {
  from: Socket;
  arrive: (bytes: Buffer) => void;
  /** Nothing leaves before this time, which is when the connection's handshake ends. */
  opensAt: number;
}

interface Backlog {
  bytes: Buffer;
  /** Runs after the last byte has arrived. */
  last?: () => void;
}

export class Bottleneck {
  private readonly backlogs = new Map<Flow, Backlog>();
  private readonly timer = setInterval(() => this.tick(), TICK_MS);
  private allowance = 0;
  private ticked = performance.now();

  constructor(private readonly speed: Speed) {}

  send(flow: Flow, bytes: Buffer): void {
    const backlog = this.backlog(flow);
    backlog.bytes = Buffer.concat([backlog.bytes, bytes]);
    if (backlog.bytes.length >= BUFFER) flow.from.pause();
  }

  /** Runs `last` once all that the flow has sent has arrived. */
  end(flow: Flow, last: () => void): void {
    this.backlog(flow).last = last;
  }

  /** Loses what the flow has waiting. */
  drop(flow: Flow): void {
    this.backlogs.delete(flow);
  }

  close(): void {
    clearInterval(this.timer);
  }

  private backlog(flow: Flow): Backlog {
    const backlog = this.backlogs.get(flow) ?? { bytes: Buffer.alloc(0) };
    this.backlogs.set(flow, backlog);
    return backlog;
  }

  /** Flows take turns, a packet each. Within a flow nothing overtakes. */
  private tick(): void {
    const now = performance.now();
    this.allowance += ((now - this.ticked) * this.speed.bytesPerSecond) / 1000;
    this.ticked = now;
    while (this.allowance > 0) {
      const next = [...this.backlogs].find(([flow]) => flow.opensAt <= now);
      // An idle link saves nothing up.
      if (!next) return void (this.allowance = 0);
      const [flow, backlog] = next;
      const packet = backlog.bytes.subarray(0, PACKET);
      backlog.bytes = backlog.bytes.subarray(PACKET);
      this.allowance -= packet.length;
      this.backlogs.delete(flow);
      if (backlog.bytes.length) this.backlogs.set(flow, backlog);
      if (backlog.bytes.length < BUFFER) flow.from.resume();
      const last = backlog.bytes.length ? undefined : backlog.last;
      setTimeout(() => {
        if (packet.length) flow.arrive(packet);
        last?.();
      }, this.speed.roundTripMs / 2);
    }
  }
}
