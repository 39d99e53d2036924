// Tests reconnection, and what happens to calls meanwhile.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Peer } from "../../testing/peer";
import { change } from "./calls";
import { Connection } from "./connection";
import { parseCloseReason } from "./failure";
import { follow } from "./feed";
import { frame } from "./frame";

let peer: Peer;
let connection: Connection;

beforeEach(async () => {
  vi.useFakeTimers();
  peer = new Peer();
  connection = new Connection(peer.dial);
  connection.connect();
  await vi.advanceTimersByTimeAsync(0);
});
afterEach(() => void vi.useRealTimers());

test("a changed grant reconnects at once", async () => {
  peer.cut("grant_changed");
  await vi.advanceTimersByTimeAsync(0);
  expect([peer.dials, connection.state.getState().phase]).toEqual([2, "online"]);
});

test("a revoked device stops trying", async () => {
  peer.cut("revoked");
  connection.wake();
  await vi.advanceTimersByTimeAsync(60_000);
  expect([peer.dials, connection.state.getState().phase]).toEqual([1, "refused"]);
});

test("the first reason stays while later attempts fail for no better one", async () => {
  const reasons = ["hub_stopping", "disconnected", "timed_out", "machine_disabled", "machine_offline"];
  const failing = new Connection((outcome) => {
    queueMicrotask(() => outcome.closed(parseCloseReason(reasons.shift() ?? "")));
    return vi.fn();
  });
  const shown = new Set<string | undefined>();
  failing.state.subscribe(({ reason }) => shown.add(reason?.code));
  failing.connect();
  await vi.advanceTimersByTimeAsync(30_000);
  expect([...shown]).toEqual([undefined, "hub_stopping", "machine_disabled", "machine_offline"]);
});

test("a hub is not believed when it gives a reason that only a host can", () => {
  const claims = ["revoked", "not_paired", "handshake_failed", "invitation_used", "machine_revoked"];
  expect(claims.map((claim) => parseCloseReason(claim).code)).toEqual([
    ...Array<string>(4).fill("disconnected"),
    "machine_revoked",
  ]);
});

test("waking skips the wait between attempts", () => {
  peer.cut();
  connection.wake();
  expect(peer.dials).toBe(2);
});

test("a feed opens again after a reconnect and after waking, until it is stopped", async () => {
  const feed = follow(connection, { method: "ask.watch", params: () => ({}), value: vi.fn(), onWake: true });
  peer.cut();
  await vi.advanceTimersByTimeAsync(10_000);
  connection.wake();
  feed.stop();
  connection.wake();
  peer.expectMethods(["ask.watch", "ask.watch", "ask.watch"]);
});

test("a change whose reply was lost goes again under the same id", async () => {
  const done = change(connection, "chat.resume", { conversation: "c" });
  const first = await peer.next("chat.resume");
  peer.cut();
  const second = await peer.next("chat.resume");
  second.reply(null);
  await done;
  expect(second.id).toBe(first.id);
});

test("a change is not repeated under another epoch", async () => {
  const done = change(connection, "chat.resume", { conversation: "c" }).catch((error: unknown) => error);
  await peer.next("chat.resume");
  peer.epoch = "second";
  peer.cut();
  await vi.advanceTimersByTimeAsync(1000);
  expect(await done).toMatchObject({ code: "outcome_unknown" });
  peer.expectMethods(["chat.resume"]);
});

/** Lets the current link go without an answer for this long. */
function leaveUnanswered(milliseconds: number) {
  const { link } = connection.state.getState();
  link?.probe();
  for (let passed = 0; passed < milliseconds; passed += 500) {
    vi.advanceTimersByTime(500);
    link?.tick();
  }
  return link;
}

test("a silent link is replaced as soon as a spare opens, and its change goes again", async () => {
  const done = change(connection, "chat.resume", { conversation: "c" });
  await peer.next("chat.resume");
  const silent = leaveUnanswered(1_000);
  (await peer.next("chat.resume")).reply(null);
  await done;
  expect([peer.dials, connection.state.getState().link === silent]).toEqual([2, false]);
});

test("a slow link that answers before the spare is kept, and a dead one hands over to the spare", async () => {
  const spares: ReturnType<typeof vi.fn>[] = [];
  connection = new Connection((outcome) => {
    if (!connection.state.getState().welcome) return peer.dial(outcome);
    const hangUp = vi.fn(() => outcome.closed(parseCloseReason("")));
    spares.push(hangUp);
    return hangUp;
  });
  connection.connect();
  await vi.advanceTimersByTimeAsync(0);
  const slow = leaveUnanswered(2_000);
  slow?.receive(frame("credit", 99, new Uint8Array(4)));
  expect([connection.state.getState().link === slow, spares[0]?.mock.calls.length]).toEqual([true, 1]);

  // The first of these two spares goes silent too.
  leaveUnanswered(6_000);
  expect([connection.state.getState().phase, spares.length]).toEqual(["offline", 3]);
  expect(spares[2]).not.toHaveBeenCalled();
});
