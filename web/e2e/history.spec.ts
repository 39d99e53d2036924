// Transcripts: paging, catching up and the cache.

import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";

test("a long conversation opens at its end, fetches nothing unasked, and scrolls to its start", async ({
  tab,
  host,
}) => {
  await tab.go(`#/c/${await host.chat("many 1500")}`);
  await expect(tab.record(1501)).toBeInViewport();
  expect(await tab.records().count()).toBeLessThan(100);
  await expect.poll(() => tab.cachedRange()).toMatchObject({ first: 1302, last: 1501 });
  await expect(tab.record(1501)).toBeInViewport();
  const pages = (await tab.requests("transcript.page")).map(({ params }) => params.before);
  expect(pages).toEqual([undefined]);

  await tab.transcript.press("Home");
  await expect(tab.record(1)).toBeInViewport();
  await tab.button("Jump to latest").click();
  await expect(tab.record(1501)).toBeInViewport();
});

test("a stream through a connection that keeps being cut arrives whole and once", async ({ tab, host, network }) => {
  await tab.open(await host.chat());
  await tab.send("stream 40 5\nwait a\nstream 40 5\nwait b\nstream 40 5");
  const words = Array.from({ length: 40 }, (_, n) => `w${n + 1} `).join("");
  for (const [index, gate] of ["a", "b"].entries()) {
    await expect(tab.records("agent")).toHaveText(words.repeat(index + 1));
    network.dropReplies();
    host.write(`harbour/${gate}`);
    network.cut();
  }
  await expect(tab.records("agent")).toHaveText(words.repeat(3));
  expect(await tab.requests("transcript.page")).toHaveLength(1);
});

test("a tab hidden mid-reply, whose link died meanwhile, catches up when it returns", async ({
  tab,
  host,
  network,
}) => {
  const id = await host.chat();
  await tab.open(id);
  await tab.send("say Before\nwait go\nsay , after");
  await expect(tab.records("agent")).toHaveText("Before");
  await tab.setHidden(true);
  network.stall();
  host.write("harbour/go");
  await host.cli("chat", "wait", id);
  await tab.setHidden(false);
  await expect(tab.records("agent")).toHaveText("Before, after", { timeout: 15_000 });
  expect(await tab.requests("transcript.page")).toHaveLength(1);
});

test("a deleted record goes from every tab, and from one that was away", async ({
  tab,
  host,
  newTab,
  newDevice,
  network,
}) => {
  const id = await host.chat("say Secret", "say Public");
  const second = await newTab();
  const other = await newDevice();
  for (const each of [tab, second, other]) await each.open(id);
  network.down();
  await other.button("Message actions", other.record(2)).click();
  await other.button("Delete").click();
  await expect(other.dialog).toContainText(/Delete this message\?.*Secret/);
  expect(await other.requests("transcript.delete")).toEqual([]);
  await other.button("Delete").click();
  await expect(other.records("agent")).toHaveText(["Public"]);
  network.up();
  for (const each of [tab, second]) await expect(each.records("agent")).toHaveText(["Public"]);
  await expect.poll(async () => (await tab.stored("records"))[1]).toMatchObject({ kind: "deleted", text: "" });
});

test("a deleted prompt leaves the title, and the cache of a device that does not open it again", async ({
  tab,
  host,
  newDevice,
  network,
}) => {
  const id = await host.chat("think hunter2", "say Public");
  const phone = await newDevice(PHONE);
  const cached = async () => JSON.stringify([await tab.stored("records"), await tab.stored("lists")]);
  await phone.open(id);
  for (const [order, gone, away] of [
    [1, "think hunter2", true],
    [3, "say Public", false],
  ] as const) {
    await tab.open(id);
    await expect.poll(() => tab.cachedRange()).toMatchObject({ last: 4 });
    await tab.go("#/inbox");
    expect(await cached()).toContain(gone);
    if (away) network.down();
    await phone.button("Message actions", phone.record(order)).click();
    await phone.button("Delete").click();
    await expect(phone.heading("Delete this message?")).toBeVisible();
    if (away) await inspect(phone, "phone-delete-record");
    await phone.button("Delete").click();
    await expect(phone.page.locator("body")).not.toContainText(gone);
    network.up();
    await expect.poll(cached).not.toContain(gone);
  }
});

test.describe("with the page kept for offline use", () => {
  test.use({ serviceWorkers: "allow" });

  test("a reopened profile reads its cached conversations while the host is away", async ({ launch, host }) => {
    await host.chat("say Kept for later");
    let tab = await launch();
    await tab.go(await host.invite());
    await tab.listed("Recent").click();
    await expect.poll(() => tab.cachedRange()).toMatchObject({ last: 2 });
    await expect.poll(() => tab.stored("lists")).toHaveLength(1);
    await tab.page.evaluate(() => navigator.serviceWorker.ready);
    await host.stop();

    tab = await launch();
    await tab.go();
    await tab.is("offline");
    await tab.listed("Recent").click();
    await expect(tab.records("agent")).toHaveText("Kept for later");
  });
});

test("a tab that crashes mid-stream leaves a cache whose records and range agree", async ({
  tab,
  host,
  newTab,
  network,
}) => {
  const id = await host.chat();
  await tab.open(id);
  await tab.send(`${"many 5\nsleep 30\n".repeat(60)}wait go\nmany 1`);
  await expect.poll(async () => (await tab.cachedRange())?.last).toBeGreaterThan(5);
  await Promise.all([tab.page.waitForEvent("crash"), tab.page.goto("chrome://crash").catch(() => undefined)]);

  const next = await newTab();
  await next.go("health");
  network.down();
  const range = await next.cachedRange();
  const records = await next.stored<{ order: number }>("records");
  expect(records.map(({ order }) => order)).toEqual(Array.from({ length: range?.last ?? 0 }, (_, n) => n + 1));
  network.up();
  host.write("harbour/go");
  await next.open(id);
  await expect(next.record(302)).toBeInViewport();
});

test("huge tool output arrives cut, with the rest on demand and no reconnect", async ({ tab, host }) => {
  await tab.open(await host.chat("big 400000\nbig 3000000\nbig 400000"));
  const last = tab.record(4);
  const output = tab.record(4).getByRole("group", { name: "Output" });
  await tab.page.getByRole("button", { name: "Read 3 files" }).click();
  await last.getByRole("button", { name: "Big output" }).click();
  expect((await output.textContent())?.length).toBeLessThan(96 << 10);
  await last.getByRole("button", { name: "Show more" }).click();
  await expect.poll(async () => (await output.textContent())?.length).toBe(400_000);
  expect(await tab.requests("chat.list")).toHaveLength(1);
});
