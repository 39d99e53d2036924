// An unreliable network: a TCP proxy on loopback that can drop, stall or cut the browser's connections.

import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

interface Pair {
  browser: Socket;
  host: Socket;
  drops: { requests?: boolean; replies?: boolean };
}

export class Network {
  /** The host's port. */
  target = 0;
  /** Serves the host under this path and nowhere else, as a reverse proxy would. */
  prefix = "";
  /** The bytes carried so far, in both directions. */
  carried = 0;
  private pendingStall?: { at: number; sprung: () => void };
  private reachable = true;
  private readonly pairs = new Set<Pair>();
  private readonly server = createServer((browser) => this.accept(browser));

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  /** On the connections that are open now, requests arrive and replies do not. */
  dropReplies(): void {
    for (const pair of this.pairs) pair.drops = { replies: true };
  }

  /** Drops all traffic on the connections that are open now, without closing them. */
  stall(): void {
    for (const pair of this.pairs) pair.drops = { requests: true, replies: true };
  }

  /** Stalls after this many more bytes, to interrupt a transfer in the middle. */
  stallAfter(bytes: number): Promise<void> {
    return new Promise((sprung) => (this.pendingStall = { at: this.carried + bytes, sprung }));
  }

  cut(): void {
    for (const { browser, host } of this.pairs) for (const socket of [browser, host]) socket.destroy();
    this.pairs.clear();
  }

  refuseNew(): void {
    this.reachable = false;
  }

  down(): void {
    this.refuseNew();
    this.cut();
  }

  up(): void {
    this.reachable = true;
  }

  close(): void {
    this.down();
    this.server.close();
  }

  private accept(browser: Socket): void {
    if (!this.reachable) return void browser.destroy();
    const host = connect(this.target, "127.0.0.1");
    const pair: Pair = { browser, host, drops: {} };
    this.pairs.add(pair);
    for (const socket of [browser, host]) socket.setNoDelay().on("error", () => socket.destroy());
    browser.on("data", (bytes) => pair.drops.requests ?? host.write(this.unprefixed(bytes)));
    host.on("data", (bytes) => pair.drops.replies ?? browser.write(bytes));
    for (const socket of [browser, host]) socket.on("data", ({ length }) => this.count(length));
    browser.on("close", () => pair.drops.requests ?? host.end());
    host.on("close", () => pair.drops.replies ?? browser.end());
  }

  private count(bytes: number): void {
    this.carried += bytes;
    if (!this.pendingStall || this.carried < this.pendingStall.at) return;
    this.stall();
    this.pendingStall.sprung();
    this.pendingStall = undefined;
  }

  private unprefixed(bytes: Buffer): Buffer {
    const text = bytes.toString("latin1");
    if (!this.prefix || !text.startsWith("GET /")) return bytes;
    const inside = text.startsWith(`GET ${this.prefix}/`);
    return Buffer.from(inside ? text.replace(this.prefix, "") : text.replace("GET /", "GET /outside/"), "latin1");
  }
}
