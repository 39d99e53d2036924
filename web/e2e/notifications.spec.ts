// Tests notifications from the host, through a push service and the service worker, to the tab that a tap opens.

import { test as direct } from "./rig";
import { fullBrowser, INSECURE_NAME } from "./rig/chromium";
import { expect, test as hubTest } from "./rig/hubFixtures";
import { PushService } from "./rig/push";
import type { Tab } from "./rig/tab";

const test = hubTest.extend<{ push: PushService }>({
  launchOptions: [
    ({ launchOptions }, use) => use({ ...launchOptions, executablePath: fullBrowser.executablePath }),
    { scope: "worker" },
  ],
  serviceWorkers: "allow",
  // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
  async push({}, use) {
    const push = new PushService();
    await push.listen();
    await use(push);
    push.close();
  },
});

const shown = ({ page }: Tab) =>
  page.evaluate(async () => {
    const registrations = await navigator.serviceWorker.getRegistrations();
    const all = await Promise.all(registrations.map((it) => it.getNotifications()));
    return all.flat().map(({ title, body }) => `${title} | ${body.replace(/ · .*/, "")}`);
  });

/** DevTools cannot tap a notification, so this dispatches the event in the worker that showed it. */
async function tap({ page }: Tab, conversation: string) {
  // The worker's timeout is turned off, because a busy tab may take longer to name its host.
  const script = `self.setTimeout = () => 0;
  registration.getNotifications({ tag: "${conversation}" }).then((shown) => {
    for (const notification of shown) dispatchEvent(new NotificationEvent("notificationclick", { notification }));
  })`;
  for (const worker of page.context().serviceWorkers()) await worker.evaluate(script);
}

async function turnOn(tab: Tab) {
  await tab.go("#/host");
  await tab.button("Turn on notifications").click();
  await expect(tab.page.getByText("On for this device")).toBeVisible();
}

test("each host notifies once for a conversation, and a tap opens it on that host", async ({
  owner,
  newHost,
  push,
  visit,
}) => {
  await push.serve(owner.page);
  await owner.page.reload();
  const start = () => newHost((host) => (host.settings.push_services = [push.origin]));
  const desk = await start();
  const loft = await start();
  for (const [name, host] of Object.entries({ desk, loft })) {
    await owner.enroll(host, name);
    await owner.pair(host);
    await turnOn(owner);
  }
  expect(new Set(push.subscriptions).size).toBe(2);

  const id = await desk.chat("Tides");
  await expect.poll(() => shown(owner)).toEqual(["Tides | Finished"]);
  await desk.send(id, "run make charts");
  await expect.poll(() => shown(owner)).toEqual(["Tides | Needs you: make charts"]);
  await tap(owner, id);
  await expect(owner.asks).toContainText("make charts");
  await expect(owner.page).toHaveURL(new RegExp(`#/m/[0-9a-f]{64}/c/${id}$`));
  await expect.poll(() => shown(owner)).toEqual([]);

  // Of the two tabs, the tap goes to the one that has that host open.
  const second = await visit();
  await second.openMachine("loft");
  await second.is("online");
  await owner.page.bringToFront();
  const other = await loft.chat("Buoys");
  await expect.poll(() => shown(owner)).toEqual(["Buoys | Finished"]);
  await tap(owner, other);
  await expect(second.records("user")).toContainText("Buoys");
  expect(owner.page.url()).toContain(id);

  // An iPhone starts the installed app at its start address, whatever the worker asks for.
  await second.page.close();
  const cold = await desk.chat("Lights");
  await expect.poll(() => shown(owner)).toContain("Lights | Finished");
  await owner.page.goto("about:blank");
  await tap(owner, cold);
  await owner.go();
  await expect(owner.records("user")).toContainText("Lights");
  await expect.poll(() => owner.page.evaluate(() => caches.keys())).not.toContainEqual(expect.stringContaining("-tap"));

  await owner.signOut();
  const scopes = async () => (await navigator.serviceWorker.getRegistrations()).map(({ scope }) => scope);
  await expect.poll(() => owner.page.evaluate(scopes)).toEqual([owner.base]);
});

test("a conversation in use stays quiet, a lost subscription is renewed, and Turn off ends it", async ({
  owner,
  newHost,
  push,
}) => {
  await push.serve(owner.page);
  await owner.page.reload();
  const desk = await newHost((host) => (host.settings.push_services = [push.origin]));
  await owner.enroll(desk, "desk");
  await owner.pair(desk);
  await turnOn(owner);

  const id = await desk.chat();
  await owner.open(id);
  await owner.send("say Quiet");
  await expect(owner.records("agent")).toHaveText("Quiet");
  await desk.cli("chat", "wait", id);
  await owner.setHidden(true);
  const attended = (await owner.requests("push.attend")).map(({ params }) => params.conversation);
  expect([attended[0], attended.at(-1)]).toEqual([id, undefined]);
  await owner.setHidden(false);
  await owner.go("#/host");
  await owner.button("Send a test").click();
  await expect.poll(() => shown(owner)).toEqual(["Daymark | Notifications work"]);
  await expect.poll(() => push.delivered).toHaveLength(1);

  push.gone.add(0);
  await owner.button("Send a test").click();
  await expect(owner.alert).toContainText("410");
  await owner.page.reload();
  await expect.poll(() => desk.read("data/keys/push.json")).toContain(`${push.origin}/1`);
  await owner.button("Send a test").click();
  await expect.poll(() => push.delivered).toHaveLength(2);

  await owner.button("Turn off").click();
  await expect(owner.page.getByText("Off for this device")).toBeVisible();
  await expect.poll(() => desk.read("data/keys/push.json")).not.toContain(push.origin);
});

test("notifications stop when a sign-in is ended elsewhere, and resume with the next", async ({
  owner,
  newHost,
  push,
  visit,
  hub,
}) => {
  await push.serve(owner.page);
  await owner.page.reload();
  const desk = await newHost((host) => (host.settings.push_services = [push.origin]));
  await owner.enroll(desk, "desk");
  await owner.pair(desk);
  await turnOn(owner);
  await desk.chat("Tides");
  await expect.poll(() => shown(owner)).toEqual(["Tides | Finished"]);

  const [recovery] = await hub.cli<{ url: string }>("recover");
  const laptop = await visit({});
  await laptop.takePasskey(new URL(recovery?.url ?? "").hash);
  await laptop.link("Account").click();
  await laptop.button("End").click();
  await expect.poll(() => desk.read("data/keys/push.json")).not.toContain(push.origin);
  await owner.sees("Sign in");
  await expect.poll(() => shown(owner)).toEqual([]);

  await owner.button("Sign in with a passkey").click();
  await expect.poll(() => desk.read("data/keys/push.json")).toContain(push.origin);
  await desk.chat("Buoys");
  await expect.poll(() => shown(owner)).toEqual(["Buoys | Finished"]);
});

direct("Settings says why notifications cannot work", async ({ tab, newDevice }) => {
  await tab.page.addInitScript(() => Object.defineProperty(Notification, "permission", { value: "denied" }));
  const phone = await newDevice();
  await phone.page.addInitScript(() => {
    Reflect.deleteProperty(window, "PushManager");
    Object.assign(navigator, { standalone: false });
  });
  for (const [each, why] of [
    [tab, "blocked for this site"],
    [phone, "Add to Home Screen"],
  ] as const) {
    await each.go("#/host");
    await each.page.reload();
    await expect(each.page.getByRole("region", { name: "Notifications" })).toContainText(why);
    await expect(each.button("Turn on notifications")).toBeHidden();
  }
});

direct.describe("on an insecure origin", () => {
  direct.use({ setUp: { change: (host, network) => (host.publicUrl = `http://${INSECURE_NAME}:${network.port}/`) } });

  direct("Settings says that notifications need HTTPS", async ({ tab }) => {
    await tab.go("#/host");
    await expect(tab.page.getByRole("region", { name: "Notifications" })).toContainText("only over HTTPS");
  });
});
