// Tests who controls an agent's browser: the agent's asks, taking over, and handing back.

import { expect, PHONE, test } from "./rig";
import { mcp, type Host } from "./rig/host";
import { inspect } from "./rig/inspect";
import { Panel } from "./rig/panel";
import { SPOTS, type Site } from "./rig/site";
import type { Tab } from "./rig/tab";

const TASK = "Enter the <b>code</b> from your phone";
const DRIVING = "You are in control. scripted is waiting.";

test.describe.configure({ timeout: 150_000 });

/** Opens a conversation whose agent has opened the probe page and asked the user for help. */
async function askForAHand(tab: Tab, host: Host, site: Site) {
  const id = await host.chat(
    `${mcp("browser_open", { url: site.url("probe") })}\n${mcp("browser_ask_owner", { task: TASK })}`,
  );
  await tab.open(id);
  await expect(tab.asks).toContainText(TASK);
  return id;
}

test("a first visit is asked about until it is allowed, and again once it is forgotten", async ({
  tab,
  host,
  site,
}) => {
  const open = mcp("browser_open", { url: site.url("login") });
  const panel = new Panel(tab);
  const id = await host.chat(open);
  await tab.open(id);
  await expect(tab.asks).toContainText(`Let the agent visit ${site.name}?`);
  await expect(tab.asks).toContainText(site.url("login"));
  await expect(tab.button("Tools")).toBeVisible();
  await tab.button("Deny with a note").click();
  await tab.asks.getByRole("textbox").fill("Use the staging site");
  await tab.button("Deny and send note").click();
  await expect(tab.records("agent").last()).toContainText("Use the staging site");
  expect(site.visits).toEqual([]);

  await tab.send(open);
  await tab.button("Allow").click();
  await expect(tab.records("agent").last()).toContainText("Harbour office");
  await tab.go(`#/c/${id}/browser`);
  await panel.shows("login");
  await expect(panel.address).toHaveValue(site.url("login"));
  await panel.button("Browser actions").click();
  await tab.button("Allowed sites").click();
  await tab.button(`Forget ${site.name}`).click();
  await expect(tab.dialog).toContainText("Sites that you allow an agent to visit appear here.");
  await tab.open(await host.chat(open));
  await expect(tab.asks).toContainText(`Let the agent visit ${site.name}?`);
});

test.describe("with every site allowed", () => {
  test.use({ setUp: { change: (host) => (host.browser.ask_first_visit = false) } });

  test("a refusal carries its note to the agent", async ({ tab, host, site }) => {
    await askForAHand(tab, host, site);
    await tab.button("Decline").click();
    await tab.asks.getByRole("textbox").fill("My phone is at home");
    await tab.button("Decline").click();
    await expect(tab.records("answer")).toContainText("Declined");
    await expect(tab.records("agent").last()).toContainText("My phone is at home");
  });

  test("Done in the conversation answers with the page, and ends the hold", async ({ tab, host, site }) => {
    await askForAHand(tab, host, site);
    const panel = new Panel(tab);
    await tab.go("#/inbox");
    await tab.button("Take over").click();
    await panel.says(DRIVING);
    await expect(tab.asks.getByRole("status")).toHaveText(DRIVING);
    await tab.button("Done, hand back", tab.asks).click();
    await expect(tab.records("agent").last()).toContainText("Open a popup");
    await panel.says("The agent has the browser.");
  });

  test("an agent's request to see the page waits until the browser is handed back", async ({ tab, host, site }) => {
    const id = await host.chat(mcp("browser_open", { url: site.url("probe") }));
    const panel = new Panel(tab);
    await tab.go(`#/c/${id}/browser`);
    await panel.shows("probe");
    await panel.click(SPOTS.blank);
    await expect(tab.page.getByText("You are only watching.")).toBeVisible();
    await panel.button("Take over").click();
    await panel.says("You are in control.");

    await host.send(id, mcp("browser_look"));
    await panel.says("You are in control. scripted is waiting for the browser.");
    await panel.enter(site.url("login"));
    await panel.shows("login");
    await expect(tab.transcript).not.toContainText("Harbour office");
    await panel.button("Hand back").click();
    await expect(tab.records("agent").last()).toContainText("Harbour office");
    expect(site.seen?.mouse).toEqual([]);
  });

  test("a second device is told who drives, and can take over after them", async ({ tab, host, site, newDevice }) => {
    const id = await askForAHand(tab, host, site);
    const other = await newDevice(PHONE);
    const first = new Panel(tab);
    const second = new Panel(other);
    await other.open(id);
    await expect(other.button("Tools. scripted is waiting for you.")).toContainText("is waiting");
    await tab.button("Take over").click();
    await first.says(DRIVING);

    const driven = /Chrome on \w+ is in control\. scripted is waiting\./;
    await expect(other.asks.getByRole("status")).toHaveText(driven);
    await expect(other.page.getByRole("button", { name: driven })).toContainText("has control");
    await other.button("Watch").tap();
    await second.says(driven);
    await second.shows("probe");
    await expect(second.button("Take over")).toBeDisabled();

    await first.button("Later").click();
    await second.says("scripted is waiting for you.");
    await second.button("Take over").tap();
    await second.says(DRIVING);
    await first.says(driven);
  });

  test("a workspace's own page reaches each conversation's tabs", async ({ tab, host, site }) => {
    const id = await askForAHand(tab, host, site);
    const panel = new Panel(tab);
    await tab.openTool("Browser");
    await expect(tab.heading("No page is open")).toBeVisible();
    const desks = tab.page.getByRole("combobox", { name: "Tabs of" });
    await expect(desks.getByRole("option")).toHaveText(["This workspace", /\(needs a hand\)$/]);
    await desks.selectOption(id);
    await panel.shows("probe");
    await panel.button("Take over").click();
    await panel.says(DRIVING);
    await inspect(tab, "desktop-desks");

    await desks.selectOption("");
    await panel.says("No one is using the browser.");
    await panel.enter(site.url("login"));
    await panel.shows("login");
    expect(await host.cli("chat", "asks")).toHaveLength(1);
  });

  test("a device without the scope can answer, but not take over", async ({ newDevice, host, site }) => {
    const tab = await newDevice({ scope: "read,agent" });
    await askForAHand(tab, host, site);
    await expect(tab.asks).toContainText("Taking over needs the “Use the browser” permission.");
    await expect(tab.asks.getByRole("button")).toHaveText(["Decline", "Done"]);
    await tab.button("Done").click();
    await expect(tab.records("agent").last()).toContainText("Open a popup");
  });

  test("switching apps releases the hold and leaves the ask open, and coming back takes over again", async ({
    tab,
    host,
    site,
  }) => {
    await askForAHand(tab, host, site);
    const panel = new Panel(tab);
    await tab.button("Take over").click();
    await panel.says(DRIVING);
    await expect(tab.page.getByRole("textbox", { name: "Page input" })).toBeFocused();
    await tab.page.keyboard.down("Shift");
    await expect.poll(() => site.seen?.keysDown).toEqual(["Shift"]);

    await tab.setHidden(true);
    await expect.poll(() => site.seen).toMatchObject({ keysDown: [], width: 1280 });
    expect(await host.cli("chat", "asks")).toHaveLength(1);
    await tab.setHidden(false);
    await panel.says(DRIVING);
    await panel.button("Done, hand back").click();
    await expect(tab.records("agent").last()).toContainText("Open a popup");
  });

  test("a hold on a link that died unnoticed is resumed, and Done waits for a second look", async ({
    tab,
    host,
    site,
    network,
  }) => {
    await askForAHand(tab, host, site);
    const panel = new Panel(tab);
    await tab.button("Take over").click();
    await panel.says(DRIVING);
    await panel.fitted();
    await panel.click(SPOTS.field);
    await tab.page.keyboard.type("12");
    await expect.poll(() => site.seen?.value).toBe("12");

    // The client would otherwise replace the silent link in two seconds, perhaps before the click.
    network.refuseNew();
    network.stall();
    await tab.page.keyboard.type("34");
    await panel.button("Done, hand back").click();
    network.up();
    // Waking makes the client test its link, and find it dead long before the host does.
    await tab.setHidden(false);
    await expect(panel.notices).toContainText("Your last keys or clicks may not have arrived");
    await expect.poll(async () => (await tab.requests("browser.take")).at(-1)?.params.resume).toBeDefined();
    await panel.says(DRIVING);
    expect(await host.cli("chat", "asks")).toHaveLength(1);

    await panel.fitted();
    await panel.click(SPOTS.field);
    await tab.page.keyboard.type("56");
    await panel.button("Done, hand back").click();
    await expect(tab.state).toHaveText("Idle");
    await expect.poll(() => site.seen?.value).toBe("1256");
  });
});

test.describe("with no browser installed", () => {
  test.use({ setUp: { change: (host) => (host.browser.command = "no-such-browser") } });

  test("the panel says how to get one", async ({ tab, site }) => {
    const panel = new Panel(tab);
    await tab.openTool("Browser");
    await expect(tab.heading("The browser is not running")).toBeVisible();
    await panel.enter(site.url("probe"));
    await expect(panel.notices).toContainText("Install Chromium on the host");
  });
});
