// An unreliable network: a TCP proxy on loopback that can slow, drop, stall or cut the browser's connections.

import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { seeded } from "../../src/testing/seeded";
import { Bottleneck, type Flow, type Speed } from "./bottleneck";

/** A phone on a train. */
export const TRAIN: Speed = { roundTripMs: 300, bytesPerSecond: 50_000 };

export interface Cuts {
  seed?: number;
  /** The shortest and the longest time between cuts. */
  everyMs?: [number, number];
  /** By default, each cut is one or the other. */
  only?: "reset" | "silence";
}

type Way = "requests" | "replies";

interface Pair {
  browser: Socket;
  host: Socket;
  drops: Partial<Record<Way, true>>;
  requests: Flow;
  replies: Flow;
}

export class Network {
  /** The host's port. */
  target = 0;
  /** Serves the host under this path and nowhere else, as a reverse proxy would. */
  prefix = "";
  /** The bytes that have reached the host. */
  uploaded = 0;
  /** The bytes that have reached the browser. */
  downloaded = 0;
  /** How many cuts `cutRepeatedly` has made. */
  cuts = 0;
  private slowLink?: { speed: Speed; requests: Bottleneck; replies: Bottleneck };
  private nextCut?: NodeJS.Timeout;
  private pendingStall?: { at: number; sprung: () => void };
  private reachable = true;
  private readonly pairs = new Set<Pair>();
  private readonly server = createServer((browser) => this.accept(browser));

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  /** The bytes carried so far, in both directions. */
  get carried(): number {
    return this.uploaded + this.downloaded;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  /** Slows every connection, open or new, for the rest of the test. */
  slow(speed = TRAIN): void {
    if (this.slowLink) return void Object.assign(this.slowLink.speed, speed);
    const own = { ...speed };
    this.slowLink = { speed: own, requests: new Bottleneck(own), replies: new Bottleneck(own) };
  }

  /** Cuts the open connections again and again. A seed always gives the same times and kinds. */
  cutRepeatedly({ seed = 1, everyMs: [least, most] = [10_000, 20_000], only }: Cuts = {}): void {
    const random = seeded(seed);
    const cut = () => {
      this.cuts++;
      if (only ? only === "reset" : random(2)) this.cut();
      else this.stall();
      schedule();
    };
    const schedule = () => (this.nextCut = setTimeout(cut, least + random(most - least + 1)));
    this.stopCutting();
    schedule();
  }

  stopCutting(): void {
    clearTimeout(this.nextCut);
  }

  /** The bad link: 300 ms round trips, 50 kB/s, and a cut every 10 to 20 seconds. */
  bad(cuts?: Cuts): void {
    this.slow();
    this.cutRepeatedly(cuts);
  }

  /** On the connections that are open now, requests arrive and replies do not. */
  dropReplies(): void {
    for (const pair of this.pairs) this.drop(pair, { replies: true });
  }

  /** Drops all traffic on the connections that are open now, without closing them. */
  stall(): void {
    for (const pair of this.pairs) this.drop(pair, { requests: true, replies: true });
  }

  /** Stalls after this many more bytes, to interrupt a transfer in the middle. */
  stallAfter(bytes: number): Promise<void> {
    return new Promise((sprung) => (this.pendingStall = { at: this.carried + bytes, sprung }));
  }

  cut(): void {
    this.stall();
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
    this.stopCutting();
    this.slowLink?.requests.close();
    this.slowLink?.replies.close();
    this.server.close();
  }

  private accept(browser: Socket): void {
    if (!this.reachable) return void browser.destroy();
    const host = connect(this.target, "127.0.0.1");
    const opensAt = performance.now() + (this.slowLink?.speed.roundTripMs ?? 0);
    const flow = (way: Way, from: Socket, to: Socket): Flow => ({
      from,
      opensAt,
      arrive: (bytes) => {
        if (pair.drops[way] || to.destroyed) return;
        to.write(bytes);
        this.count(way, bytes.length);
      },
    });
    const requests = flow("requests", browser, host);
    const replies = flow("replies", host, browser);
    const pair: Pair = { browser, host, drops: {}, requests, replies };
    this.pairs.add(pair);
    for (const socket of [browser, host]) socket.setNoDelay().on("error", () => socket.destroy());
    browser.on("data", (bytes) => this.send(pair, "requests", this.unprefixed(bytes)));
    host.on("data", (bytes) => this.send(pair, "replies", bytes));
    browser.on("close", () => this.end(pair, "requests", host));
    host.on("close", () => this.end(pair, "replies", browser));
  }

  private send(pair: Pair, way: Way, bytes: Buffer): void {
    if (pair.drops[way]) return;
    if (this.slowLink) this.slowLink[way].send(pair[way], bytes);
    else pair[way].arrive(bytes);
  }

  private end(pair: Pair, way: Way, to: Socket): void {
    const end = () => pair.drops[way] ?? to.end();
    if (!this.slowLink) return void end();
    this.slowLink[way].end(pair[way], end);
    // What was on its way to the closed socket no longer takes up the link.
    const back = way === "requests" ? "replies" : "requests";
    this.drop(pair, { [back]: true });
  }

  private drop(pair: Pair, drops: Pair["drops"]): void {
    Object.assign(pair.drops, drops);
    for (const way of ["requests", "replies"] as const) if (drops[way]) this.slowLink?.[way].drop(pair[way]);
  }

  private count(way: Way, bytes: number): void {
    if (way === "requests") this.uploaded += bytes;
    else this.downloaded += bytes;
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
