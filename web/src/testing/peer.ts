// A fake host at the other end of a real `Link`. The test inspects its requests and scripts its replies.

import { expect, vi } from "vitest";
import type { Method, Output, Params, Request } from "../core/protocol/methods";
import type { Code, Welcome } from "../core/protocol/types";
import { decode, encode } from "../core/protocol/utf8";
import type { Dial } from "../core/tunnel/dial";
import { ConnectionLost } from "../core/tunnel/failure";
import { frame, type Frame } from "../core/tunnel/frame";
import { Link } from "../core/tunnel/link";

export const HOST = "ab".repeat(32);

export const welcome = (epoch = "first"): Welcome => ({
  device: "cd".repeat(32),
  grant: { scopes: ["read", "agent"], workspaces: null },
  host: "test",
  version: "0",
  epoch,
  capabilities: ["ask.watch", "browser.status", "transcript.watch"],
});

/** Waits for all work that needs no timer, such as a served request and its reply. */
export const flushTasks = () => new Promise((resolve) => setImmediate(resolve));

interface Call extends Request {
  /** The messages that followed the request, on a duplex. */
  messages: unknown[];
  reply(ok: unknown): void;
  refuse(code: Code): void;
}

export class Peer {
  epoch = "first";
  paired?: string;
  dials = 0;
  /** Every request so far, on any link. */
  readonly calls: Call[] = [];
  private readonly taken = new Set<Call>();
  private readonly served = new Map<Method, (params: never) => unknown>();
  private link?: Link;

  readonly dial: Dial = (outcome) => {
    this.dials++;
    const opened = new Map<number, Call>();
    const send = ({ type, channel, payload }: Frame) => {
      if (type !== "last") return;
      const message = JSON.parse(decode(payload)) as unknown;
      const known = opened.get(channel);
      if (known) return void known.messages.push(message);
      const answer = (body: unknown) => link.receive(frame("last", channel, encode(JSON.stringify(body))));
      const call: Call = {
        ...(message as Request),
        messages: [],
        reply: (ok) => answer({ ok }),
        refuse: (code) => answer({ error: { code, message: `Refused: ${code}.` } }),
      };
      opened.set(channel, call);
      this.calls.push(call);
      const serve = this.served.get(call.method);
      if (!serve) return;
      queueMicrotask(() => {
        call.reply(serve(call.params as never));
        link.receive(frame("close", channel));
      });
    };
    const link = new Link({ send, buffered: () => 0, close: () => undefined }, (reason) => outcome.closed(reason));
    this.link = link;
    queueMicrotask(() => outcome.opened(link, { ...welcome(this.epoch), paired: this.paired }));
    return (reason) => link.close(reason);
  };

  /** Answers every request with this method. */
  serve<M extends Method>(method: M, answer: (params: Params<M>) => Output<M>): void {
    this.served.set(method, answer);
  }

  /** Waits for the next request with this method. */
  async next(method: Method): Promise<Call> {
    const untaken = () => this.calls.find((call) => call.method === method && !this.taken.has(call));
    const call = await vi.waitUntil(untaken, { interval: 2, timeout: 20_000 });
    this.taken.add(call);
    return call;
  }

  expectMethods(methods: Method[]): void {
    expect(this.calls.map(({ method }) => method)).toEqual(methods);
  }

  cut(code: Code = "disconnected"): void {
    this.link?.close(new ConnectionLost(code));
  }
}
