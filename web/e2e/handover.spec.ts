// Tests a whole handover: the real opencode asks for help, a phone signs in for it, and no password is stored.

import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, PHONE, test } from "./rig";
import { INSECURE_NAME } from "./rig/chromium";
import { withOpencode } from "./rig/opencode";
import { Panel } from "./rig/panel";
import { ACCOUNT, SPOTS } from "./rig/site";

const TASK = "Sign in to the harbour office";
const SIGNED_IN = "Berth 14 is yours until Friday.";
/** The end of the password. It is ASCII, so it is the same in JSON, in a URL and in Latin-1. */
const TAIL = "-Qx7vZk29";

const opencode = withOpencode();

test.use({
  ...PHONE,
  setUp: {
    change(host, network) {
      opencode.addTo(host);
      host.publicUrl = `http://${INSECURE_NAME}:${network.port}/`;
      host.tracing = "trace";
    },
  },
});

/** Text as programs store or print it. */
function spellings(text: string): Buffer[] {
  const bytes = Buffer.from(text);
  const base64 = [0, 1, 2].map((skip) => bytes.subarray(skip).toString("base64").slice(0, 8));
  const printed = [bytes.toString("hex"), bytes.join(), bytes.join(", "), ...base64];
  return [bytes, Buffer.from(text, "utf16le"), ...printed.map((it) => Buffer.from(it))];
}

const holding = (text: string, places: Record<string, string | Buffer>) =>
  Object.entries(places)
    .filter(([, content]) => spellings(text).some((it) => Buffer.from(content).includes(it)))
    .map(([name]) => name);

function filesIn(folder: string): Record<string, Buffer> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path)]));
}

test("a phone signs in for opencode across a lost connection, and the password is found nowhere", async ({
  tab,
  host,
  network,
  site,
}) => {
  test.setTimeout(300_000);
  const { page } = tab;
  const panel = new Panel(tab);
  await page.getByRole("link", { name: "New conversation" }).tap();
  await page.getByRole("radio", { name: "opencode" }).check();
  await tab.button("Start").tap();
  const calls = [
    ["browser_open", { url: site.url("login") }],
    ["browser_ask_owner", { task: TASK }],
  ];
  await tab.send(`tools ${JSON.stringify(calls)}`);

  await expect(tab.asks).toContainText(`Let the agent visit ${site.name}?`, { timeout: 150_000 });
  await tab.button("Allow").tap();
  await expect(tab.asks).toContainText(TASK, { timeout: 60_000 });
  await tab.button("Take over").tap();
  await panel.says("You are in control. opencode is waiting.");
  await panel.shows("login");
  await panel.fitted();

  await panel.tapField(SPOTS.email);
  await panel.compose("Unidentified", ["a", "an", "ana"], "ana");
  await page.keyboard.type("@harbour.test");
  await expect.poll(() => site.email).toBe(ACCOUNT.email);

  network.down();
  await panel.says("Reconnecting. What you do now is not sent.");
  await page.keyboard.type("lost");
  expect(await host.cli("chat", "asks")).toMatchObject([{ kind: "hand", title: TASK }]);
  network.up();
  await panel.says("You are in control. opencode is waiting.");
  await panel.fitted();

  await panel.tapField(SPOTS.password);
  await page.keyboard.type("mar");
  await panel.compose("Dead", ["´"], "é");
  await page.keyboard.insertText(TAIL);
  await page.keyboard.press("Enter");
  await expect.poll(() => site.logins).toEqual([ACCOUNT]);
  await panel.shows("account");
  await expect(panel.button("Done, hand back")).toBeInViewport({ ratio: 1 });
  await panel.button("Done, hand back").tap();
  await panel.says("The agent has the browser.");

  await tab.button("Back").tap();
  await expect(tab.records("agent").last()).toContainText(SIGNED_IN, { timeout: 60_000 });
  await expect(tab.state).toHaveText("Idle");
  await expect(tab.asks).toHaveCount(0);

  const conversation = page.url().split("/").at(-1) ?? "";
  const printed = async (...args: string[]) => JSON.stringify(await host.cli(...args));
  const records = {
    "the log export": await printed("log", "export"),
    "the transcript": await printed("chat", "export", conversation),
    "the model's requests": JSON.stringify(opencode.requests()),
    "the phone's page": await page.content(),
  };
  const inspector = await printed("inspect");
  const phone = JSON.stringify(await page.context().storageState({ indexedDB: true }));
  await host.stop();
  const files = filesIn(host.root);

  // Check that the search does find text that is there.
  expect(holding(SIGNED_IN, records)).toEqual(Object.keys(records));
  expect(holding(SIGNED_IN, files)).toContainEqual(expect.stringMatching(/^data\/log\//));
  expect(host.log).toMatch(/\bTRACE\b/);
  expect(ACCOUNT.password).toContain(TAIL);
  expect(holding(TAIL, { ...records, ...files, inspector, phone, trace: host.log })).toEqual([]);
  // A trace of single keys would leak the password without containing it as a string.
  expect(host.log.match(/.*(key_down|dispatchKeyEvent|insertText).*/)?.[0]).toBeUndefined();
});
