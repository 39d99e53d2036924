// Tests what happens to a message that is taken out of the outbox.

import { expect, onTestFinished, test } from "vitest";
import { Storage } from "../storage/database";
import { BLANK, loadDraft } from "../storage/drafts";
import { listOutgoing } from "../storage/outbox";
import "../../testing/browser";
import { HOST, Peer, welcome } from "../../testing/peer";
import { DraftEditor } from "./draft";
import { Host } from "./host";

async function openTab() {
  const peer = new Peer();
  const host = new Host(HOST, await Storage.open(), peer.dial, welcome());
  onTestFinished(host.outbox.start());
  onTestFinished(() => host.connection.disconnect());
  const editor = new DraftEditor(host, "c");
  await editor.load();
  async function unsent() {
    const [message] = await listOutgoing(host.storage, HOST);
    if (!message) throw new Error("The outbox is empty.");
    return message;
  }
  return { peer, host, editor, unsent };
}

const at = "2100-07-01T07:30:00.000Z";

test("a timed message keeps its time through the composer and a reload, and the next message has none", async () => {
  const { host, editor, unsent } = await openTab();
  editor.edit({ text: "later" });
  await editor.send(false, undefined, at);
  const message = await unsent();
  await host.outbox.takeBack(message);
  // A reload now would lose nothing.
  expect(await loadDraft(host.storage, HOST, "c")).toMatchObject({ text: "later", at });
  editor.restore(message);
  await expect.poll(() => loadDraft(host.storage, HOST, "c")).toMatchObject({ text: "later", at });

  const reloaded = new DraftEditor(host, "c");
  await reloaded.load();
  reloaded.edit({ text: "later still" });
  await reloaded.send(false);
  expect(await unsent()).toMatchObject({ text: "later still", at, now: null });
  expect(reloaded.draft.getState()).toEqual(BLANK);
});

test("a draft loses its time when it is discarded or sent now", async () => {
  const { editor, unsent } = await openTab();
  editor.restore({ ...BLANK, text: "later", at });
  editor.discard();
  expect(editor.draft.getState()).toEqual(BLANK);
  editor.restore({ ...BLANK, text: "later", at });
  await editor.send(true);
  expect(await unsent()).toMatchObject({ at: undefined, now: true });
});

test.each(["on its way", "held"])(
  "discarding a large text that is %s removes its part from the host",
  async (state) => {
    const { peer, host, unsent } = await openTab();
    peer.serve("chat.withdraw", () => "unknown");
    host.connection.connect();
    await host.outbox.add("c", { ...BLANK, text: "x".repeat(100_000) });
    const send = await peer.next("chat.send");
    send.refuse("not_spooled");
    const write = await peer.next("spool.write");
    if (state === "held") write.refuse("disk_full");
    await expect.poll(async () => (await unsent()).held !== null).toBe(state === "held");

    await host.outbox.discard(await unsent());
    expect(send.spooled?.size).toBeGreaterThan(100_000);
    expect((await peer.next("attachment.discard")).params).toMatchObject({ spooled: send.spooled });
  },
);
