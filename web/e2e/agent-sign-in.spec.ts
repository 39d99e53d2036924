// Signing an agent in from a phone.

import { join } from "node:path";
import { expect, PHONE, test } from "./rig";
import { AGENTS } from "./rig/host";
import { inspect } from "./rig/inspect";
import { Terminal } from "./rig/terminal";

test.use({
  ...PHONE,
  setUp: {
    change(host) {
      const args = [join(AGENTS, "sign-in.mjs"), join(host.root, "account")];
      host.agents = { scripted: { command: process.execPath, args } };
    },
  },
});

test("a signed-out agent's message runs after a sign-in that survives a wrong code and a reload", async ({
  tab,
  host,
}) => {
  await tab.open(await host.chat());
  await tab.send("Hello");
  await expect(tab.queue).toContainText("the agent is signed out");
  await inspect(tab, "signed-out");
  await tab.button("Sign in").click();
  await expect(tab.dialog).toContainText("Use a subscription");
  await inspect(tab, "sign-in-methods");

  await tab.dialog.getByRole("button", { name: "Device code" }).click();
  await expect(tab.dialog.locator("code")).toHaveText("WXYZ-1234");
  await expect(tab.dialog.getByRole("link")).toHaveAttribute("href", "https://example.com/device");
  await inspect(tab, "sign-in-link");
  await tab.button("Cancel").click();

  const terminal = new Terminal(tab);
  await tab.dialog.getByRole("button", { name: "Subscription" }).click();
  await terminal.shows("Paste code here");
  await terminal.run("wrong");
  await terminal.shows("That code is wrong.");
  await tab.button("Try again").click();
  await tab.dialog.getByRole("button", { name: "Subscription" }).click();
  await terminal.shows("Paste code here");

  await tab.page.reload();
  await tab.button("Continue signing in").click();
  await terminal.shows("Paste code here");
  await inspect(tab, "sign-in-terminal");
  await terminal.run("open sesame");
  await expect(tab.dialog).toBeHidden();
  await expect(tab.records("agent")).toHaveText("You said: Hello");
});
