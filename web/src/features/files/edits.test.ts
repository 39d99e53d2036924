// Tests unsaved text across several tabs of one browser.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Storage } from "../../core/storage/database";
import { EditRecords, unsavedPaths } from "../../core/storage/edits";
import "../../testing/browser";
import { HOST } from "../../testing/peer";
import { Claims } from "./claims";
import { Edits } from "./edits";

const PATH = "notes";
const sha256 = "0".repeat(64);

let storage: Storage;
let tabs: Tab[];
/** The session storage of the tab that acted last. */
let session = new Map<string, string>();

class Tab {
  edits!: Edits;
  close!: () => void;
  private readonly session = new Map<string, string>();

  static async open(): Promise<Tab> {
    const tab = new Tab();
    tabs.push(tab);
    await tab.load();
    return tab;
  }

  get text() {
    return this.edits.get(PATH)?.text;
  }
  get others() {
    return this.edits.others.getState().map(({ text }) => text);
  }

  act(work: (edits: Edits) => void): void {
    session = this.session;
    work(this.edits);
  }

  type(text: string): void {
    this.act((edits) => edits.put({ path: PATH, text, sha256 }));
  }

  async reload(): Promise<void> {
    this.close();
    await this.load();
  }

  private async load(): Promise<void> {
    session = this.session;
    this.edits = new Edits({ key: HOST, storage }, "w");
    this.close = this.edits.start();
    await vi.waitUntil(() => this.edits.all.getState(), 20_000);
  }
}

const isStored = (...texts: string[]) =>
  expect
    .poll(async () => (await new EditRecords(storage, HOST, "w").load()).map(({ text }) => text).sort())
    .toEqual(texts);

beforeEach(async () => {
  vi.stubGlobal("document", new EventTarget());
  vi.stubGlobal("sessionStorage", {
    getItem: (name: string) => session.get(name),
    setItem: (name: string, value: string) => session.set(name, value),
  });
  storage = await Storage.open();
  tabs = [];
});
afterEach(() => tabs.forEach((tab) => tab.close()));

test("two tabs that type at once each keep their own text through a reload", async () => {
  const first = await Tab.open();
  const second = await Tab.open();
  first.type("first");
  second.type("second");
  await isStored("first", "second");
  await first.reload();
  await second.reload();
  expect([first.text, first.others, second.text, second.others]).toEqual(["first", ["second"], "second", ["first"]]);
  expect(await unsavedPaths(storage, HOST, "w")).toEqual([PATH]);
});

test("an open tab keeps text that another discards", async () => {
  const first = await Tab.open();
  first.type("first");
  await isStored("first");
  const second = await Tab.open();
  expect(second.text).toBe("first");
  second.act((edits) => edits.drop(PATH));
  await expect.poll(() => second.others).toEqual(["first"]);
  await first.reload();
  expect([first.text, second.text]).toEqual(["first", undefined]);
});

test("text that one tab saves is no longer unsaved in any", async () => {
  const first = await Tab.open();
  const second = await Tab.open();
  first.type("first");
  await expect.poll(() => second.text).toBe("first");
  second.act((edits) => edits.markSaved(PATH, "first"));
  await expect.poll(() => first.text).toBeUndefined();
  await isStored();
});

test("closed tabs' text comes back, and switching between texts loses none", async () => {
  await storage.database.put("edits", { path: PATH, text: "earlier version", sha256 }, [HOST, "w", PATH]);
  await new EditRecords(storage, HOST, "w").put({ path: PATH, text: "closed", sha256, writer: "gone", time: 1 });
  const tab = await Tab.open();
  expect([tab.text, tab.others]).toEqual(["closed", ["earlier version"]]);
  tab.type("closed, and more");
  await isStored("closed, and more", "earlier version");

  tab.act((edits) => edits.others.getState().forEach((other) => edits.adopt(other)));
  await tab.reload();
  await expect.poll(() => [tab.text, tab.others]).toEqual(["earlier version", ["closed, and more"]]);
  tab.act((edits) => edits.others.getState().forEach((other) => edits.discardOther(other)));
  await isStored("earlier version");
});

test("a tab remembers its own text of 200 files", () => {
  const claims = new Claims("w");
  for (let file = 0; file <= 200; file++) claims.set(String(file), "writer");
  expect(["0", "1"].map((path) => new Claims("w").get(path))).toEqual([undefined, "writer"]);
});
