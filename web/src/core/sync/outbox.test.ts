// Tests that the outbox never loses or duplicates a message.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Delivery } from "../protocol/types";
import { MIGRATIONS, Storage } from "../storage/database";
import { BLANK, loadDraft } from "../storage/drafts";
import { listOutgoing } from "../storage/outbox";
import "../../testing/browser";
import { HOST, Peer, welcome } from "../../testing/peer";
import { DraftEditor } from "./draft";
import { Host } from "./host";

let peer: Peer;
let host: Host;
let stop: () => void;

beforeEach(async () => {
  peer = new Peer();
  host = new Host(HOST, await Storage.open(), peer.dial, welcome());
  stop = host.outbox.start();
  host.connection.connect();
});
afterEach(() => {
  stop();
  host.connection.disconnect();
});

const add = (text: string, conversation = "c") => host.outbox.add(conversation, { ...BLANK, text });
const saved = () => listOutgoing(host.storage, HOST);
const held = () => vi.waitUntil(async () => (await saved()).find((message) => message.held), 20_000);

async function editor(text: string) {
  const draft = new DraftEditor(host, "c");
  await draft.load();
  draft.edit({ text });
  return draft;
}

test("a message is stored before it leaves, in place of its draft, and goes once accepted", async () => {
  await (await editor("hello")).send(false);
  const send = await peer.next("chat.send");
  expect(await saved()).toMatchObject([{ id: send.id, text: "hello", tried: true }]);
  expect(await loadDraft(host.storage, HOST, "c")).toEqual(BLANK);
  send.reply({ state: "queued" });
  await expect.poll(saved).toEqual([]);
});

test("what cannot be stored is not sent, and stays in the composer", async () => {
  const draft = await editor("hello");
  await Storage.open([...MIGRATIONS, () => undefined]);
  await expect(draft.send(false)).rejects.toThrow();
  expect(draft.draft.getState().text).toBe("hello");
  peer.expectMethods([]);
});

test.each(["queued", "blocked", "started", "removed"])(
  "after a lost reply, a %s message is not sent again",
  async (state) => {
    await add("hello");
    await peer.next("chat.send");
    peer.cut();
    (await peer.next("chat.message")).reply({ state });
    await expect.poll(saved).toEqual([]);
    peer.expectMethods(["chat.send", "chat.message"]);
  },
);

test("after a lost request, it goes again under the same id, and still ahead of the next", async () => {
  await add("first");
  await add("second");
  const first = await peer.next("chat.send");
  peer.cut();
  (await peer.next("chat.message")).reply({ state: "unknown" });
  const again = await peer.next("chat.send");
  expect([again.id, again.params]).toEqual([first.id, first.params]);
  again.reply({ state: "started" });
  expect((await peer.next("chat.send")).params).toMatchObject({ text: "second" });
});

test("one conversation's message does not wait for another's", async () => {
  await add("slow");
  await peer.next("chat.send");
  await add("quick", "d");
  expect((await peer.next("chat.send")).params).toMatchObject({ conversation: "d" });
});

test("under a changed epoch, nothing is sent until a person says so", async () => {
  await add("hello");
  const first = await peer.next("chat.send");
  peer.epoch = "second";
  peer.cut();
  const message = await held();
  expect(message).toMatchObject({ text: "hello", held: { code: "epoch" } });
  peer.expectMethods(["chat.send"]);
  await host.outbox.release(message);
  (await peer.next("chat.message")).reply({ state: "unknown" });
  expect((await peer.next("chat.send")).id).toBe(first.id);
});

test("a message that names no pairing is held if the device was paired after it was written", async () => {
  host.connection.disconnect();
  await add("hello");
  expect((await saved())[0]?.paired).toBeUndefined();
  peer.paired = new Date(Date.now() + 1000).toISOString();
  host.connection.connect();
  const message = await held();
  expect(message).toMatchObject({ text: "hello", held: { code: "access" } });
  peer.expectMethods([]);
  await host.outbox.release(message);
  expect((await peer.next("chat.send")).id).toBe(message.id);
});

test("a message that names no pairing is sent if the device was paired before it was written", async () => {
  host.connection.disconnect();
  peer.paired = new Date(Date.now() - 1000).toISOString();
  await add("hello");
  expect((await saved())[0]?.paired).toBeUndefined();
  host.connection.connect();
  expect((await peer.next("chat.send")).params).toMatchObject({ text: "hello" });
});

test("a refused message is kept with the reason, and can be taken back", async () => {
  await add("hello");
  (await peer.next("chat.send")).refuse("disk_full");
  expect((await held()).held).toEqual({ code: "disk_full", message: "Refused: disk_full." });
  expect(await host.outbox.takeBack(await held())).toBe(true);
  expect(await saved()).toEqual([]);
});

test.each([
  ["unknown", []],
  ["removed", []],
  ["started", [{ text: "hello", held: { code: "late" } }]],
])("a message that is cancelled on its way is withdrawn, and %s leaves %j", async (state, left) => {
  await add("hello");
  const send = await peer.next("chat.send");
  expect(await Promise.all((await saved()).map((message) => host.outbox.takeBack(message)))).toEqual([true]);
  await peer.next("chat.withdraw");
  peer.cut();
  const again = await peer.next("chat.withdraw");
  expect(again.params).toMatchObject({ message: send.id });
  again.reply(state);
  await expect.poll(saved).toMatchObject(left);
  peer.expectMethods(["chat.send", "chat.withdraw", "chat.withdraw"]);
});

test("the new version of a message waits for the user if the old one turns out to have started", async () => {
  await add("wrong");
  await peer.next("chat.send");
  await Promise.all((await saved()).map((message) => host.outbox.takeBack(message)));
  await add("right");
  (await peer.next("chat.withdraw")).reply("started");
  await expect.poll(saved).toMatchObject([{ held: { code: "late" } }, { text: "right", held: { code: "repeat" } }]);
  peer.expectMethods(["chat.send", "chat.withdraw"]);
});

test("a message's file does not wait for those of a draft", async () => {
  const attach = (draft: DraftEditor, name: string) => draft.attach(new File([new Uint8Array(100_000)], name));
  const other = new DraftEditor(host, "d");
  for (const name of ["one", "two"]) await attach(other, name);
  const draft = await editor("look");
  await attach(draft, "urgent");
  await draft.send(false);
  await expect
    .poll(() => peer.calls.map(({ params }) => params))
    .toContainEqual(expect.objectContaining({ name: "urgent" }));
});

test("a message goes ahead of a slow upload only when asked to, and the slow one can be discarded", async () => {
  const draft = await editor("look");
  await draft.attach(new File([new Uint8Array(100_000)], "large"));
  (await peer.next("attachment.put")).refuse("not_spooled");
  (await peer.next("spool.write")).reply({ type: "stored", offset: 40_000 });
  await expect.poll(() => Object.values(host.outbox.uploads.stored.getState())).toEqual([40_000]);
  await draft.send(false);
  await add("never mind");
  const [slow, quick] = await saved();
  if (!slow || !quick) throw new Error("Both messages should wait.");

  await host.outbox.sendAhead(quick);
  const send = await peer.next("chat.send");
  expect(send.params).toMatchObject({ text: "never mind" });
  send.reply({ state: "started" });
  expect(await host.outbox.discard(slow)).toBe(true);
  await expect.poll(saved).toEqual([]);
  expect(await host.storage.database.count("files")).toBe(0);
  await peer.next("attachment.discard");
  peer.expectMethods(["attachment.put", "spool.write", "chat.send", "attachment.discard"]);
});

test("the first release's outbox is sent, and an attachment that the host has lost is uploaded again", async () => {
  const attachments = ["sent", "unsent"].map((id) => ({ id, name: id, mime: "text/plain", size: 2 }));
  for (const { id } of attachments) await host.storage.database.put("files", new ArrayBuffer(2), id);
  const message = { text: "old", mentions: [], attachments, id: "m", host: HOST, conversation: "c", epoch: "first" };
  await host.storage.database.put("outbox", { ...message, now: false, tried: true, uploaded: ["sent"], held: null });
  peer.serve("chat.message", ({ message }) => ({ id: message, state: "unknown", text: null }));
  peer.serve("attachment.put", ({ name, mime }) => ({ id: name, name, mime, size: 2 }));
  host.outbox.flush();
  (await peer.next("chat.send")).refuse("not_found");
  const send = await peer.next("chat.send");
  expect(send).toMatchObject({ id: "m", params: { text: "old", attachments: ["sent", "unsent"] } });
  const puts = peer.calls.filter(({ method }) => method === "attachment.put");
  expect(puts.map(({ id }) => id)).toEqual(["unsent", "sent", "unsent"]);
});

test("an attachment that arrived is not uploaded again", async () => {
  const draft = await editor("look");
  await draft.attach(new File(["hi"], "a.txt"));
  await draft.send(false);
  const put = await peer.next("attachment.put");
  expect(put.params).toMatchObject({ name: "a.txt", data: "aGk=" });
  put.reply({});
  await peer.next("chat.send");
  peer.cut();
  (await peer.next("chat.message")).reply({ state: "unknown" });
  const send = await peer.next("chat.send");
  expect(send.params).toMatchObject({ attachments: [put.id] });
  send.reply({ state: "started" });
  await expect.poll(() => host.storage.database.count("files")).toBe(0);
});

test("a message written behind one that was then put on hold waits for it, and a later one does not", async () => {
  let state: Delivery = "blocked";
  peer.serve("chat.message", ({ message }) => ({ id: message, state, text: null }));
  await host.outbox.add("c", { ...BLANK, text: "follows" }, { behind: "queued" });
  expect(await held()).toMatchObject({ tried: false, held: { code: "behind" } });
  await add("ahead");
  const ahead = await peer.next("chat.send");
  expect(ahead.params).toMatchObject({ text: "ahead" });
  ahead.reply({ state: "started" });
  await expect.poll(saved).toHaveLength(1);

  state = "queued";
  await add("last");
  const follows = await peer.next("chat.send");
  expect(follows.params).toMatchObject({ text: "follows" });
  follows.reply({ state: "queued" });
  expect((await peer.next("chat.send")).params).toMatchObject({ text: "last" });
});

test("the outbox takes 100 messages, and refuses more", async () => {
  host.connection.disconnect();
  for (let n = 0; n < 100; n++) await add("hello");
  await expect(add("one too many")).rejects.toMatchObject({ problem: "outbox_full" });
});
