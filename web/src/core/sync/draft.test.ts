// Tests that typed text is kept until it is sent or discarded.

import { expect, onTestFinished, test, vi } from "vitest";
import type { PendingAsk } from "../protocol/types";
import { Storage } from "../storage/database";
import { loadDraft } from "../storage/drafts";
import { listFormDrafts } from "../storage/formDrafts";
import { listOutgoing } from "../storage/outbox";
import "../../testing/browser";
import { HOST, Peer, welcome } from "../../testing/peer";
import { DraftEditor } from "./draft";
import { Host } from "./host";

/** A tab that is `asleep` receives no broadcasts from the other tabs. */
async function openTab({ asleep = false } = {}) {
  const peer = new Peer();
  const host = new Host(HOST, await Storage.open(), peer.dial, welcome());
  const editor = new DraftEditor(host, "c");
  await editor.load();
  if (!asleep) [editor.start(), host.formDrafts.start()].forEach((stop) => onTestFinished(stop));
  return {
    peer,
    host,
    editor,
    text: () => editor.draft.getState().text,
    stored: async () => (await loadDraft(host.storage, HOST, "c"))?.text,
    outbox: () => listOutgoing(host.storage, HOST),
  };
}

/** A file whose bytes arrive when the test says so. */
function slowFile() {
  const file = new File(["hi"], "a.txt");
  let finish!: (bytes: ArrayBuffer | Promise<never>) => void;
  vi.spyOn(file, "arrayBuffer").mockReturnValue(new Promise((resolve) => (finish = resolve)));
  return { file, finish };
}

test("tabs show one draft, and a message sent from one leaves both", async () => {
  const first = await openTab();
  const second = await openTab();
  for (const text of ["h", "he", "hello"]) first.editor.edit({ text });
  await expect.poll(second.text).toBe("hello");
  await second.editor.send(false);
  await expect.poll(first.text).toBe("");
  expect(await first.outbox()).toMatchObject([{ text: "hello" }]);
});

test("a tab that has not heard of another's draft destroys it neither by typing nor by sending", async () => {
  const first = await openTab();
  const second = await openTab({ asleep: true });
  first.editor.edit({ text: "from the first" });
  await expect.poll(first.stored).toBe("from the first");
  second.editor.edit({ text: "say hi" });
  await second.editor.send(false);
  expect(await first.outbox()).toMatchObject([{ text: "say hi" }]);
  await expect.poll(first.stored).toBe("from the first");
  await expect.poll(() => [first.text(), second.text()]).toEqual(["from the first", "from the first"]);
});

test("a message sent while its file is being read takes the file, and stays ahead of the next", async () => {
  const { editor, stored, outbox } = await openTab();
  const { file, finish } = slowFile();
  const work = [editor.attach(file)];
  for (const text of ["look", "next"]) {
    editor.edit({ text });
    work.push(editor.send(false));
  }
  editor.edit({ text: "unfinished" });
  await expect.poll(stored).toBe("look\n\nnext\n\nunfinished");
  finish(new ArrayBuffer(2));
  await Promise.all(work);
  expect(await outbox()).toMatchObject([{ text: "look", attachments: [{ name: "a.txt" }] }, { text: "next" }]);
  await expect.poll(stored).toBe("unfinished");
});

test("a message whose file cannot be read is not sent, and comes back without it", async () => {
  const { editor, outbox } = await openTab();
  const { file, finish } = slowFile();
  editor.edit({ text: "look" });
  const work = Promise.allSettled([editor.attach(file), editor.send(false)]);
  finish(Promise.reject(new Error("unreadable")));
  expect(await work).toMatchObject([{ status: "rejected" }, { status: "rejected" }]);
  expect(editor.draft.getState()).toMatchObject({ text: "look", attachments: [] });
  expect(await outbox()).toEqual([]);
});

const note = { id: "ask", conversation: "c", kind: "note", text: "not there" } as const;

async function connect({ host }: { host: Host }, asks: string[]) {
  host.connection.connect();
  onTestFinished(() => host.connection.disconnect());
  await vi.waitUntil(() => host.connection.state.getState().link, 20_000);
  host.overview.state.setState({ asks: asks.map((id) => ({ id }) as PendingAsk) });
}

test("a note moves to the composer once, when its ask goes, and an untouched edit does not", async () => {
  const tabs = [await openTab(), await openTab()] as const;
  for (const tab of tabs) await connect(tab, ["ask", "other"]);
  tabs[0].host.formDrafts.save(note);
  tabs[0].host.formDrafts.save({ ...note, id: "other", kind: "edit", untouched: true });
  await expect.poll(() => tabs[1].host.formDrafts.of("c")).toHaveLength(2);
  for (const { host } of tabs) host.overview.state.setState({ asks: [] });
  await expect.poll(() => listFormDrafts(tabs[0].host.storage, HOST)).toEqual([]);
  await expect.poll(() => tabs.map(({ text }) => text())).toEqual(["not there", "not there"]);
});

test.each([
  ["won", ""],
  ["lost", "not there"],
])("after a reload, the note of an answer that %s leaves %j in the composer", async (outcome, text) => {
  const before = await openTab({ asleep: true });
  await connect(before, ["ask"]);
  before.host.formDrafts.save(note);
  void before.host.formDrafts.answer({ conversation: "c", ask: "ask", note: note.text }).catch(() => undefined);
  const sent = await before.peer.next("ask.answer");

  const after = await openTab();
  await connect(after, []);
  const repeated = await after.peer.next("ask.answer");
  expect([repeated.id, repeated.params]).toEqual([sent.id, sent.params]);
  if (outcome === "won") repeated.reply(null);
  else repeated.refuse("not_found");
  await expect.poll(() => listFormDrafts(after.host.storage, HOST)).toEqual([]);
  expect(await after.stored()).toBe(text);
});
