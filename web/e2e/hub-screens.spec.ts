// Checks accessibility and overflow on a hub's screens, in light and dark.
// They are one column at any width, so the desktop size runs only with DAYMARK_SCREENSHOTS.

import { PHONE } from "./rig";
import { expect, test } from "./rig/hubFixtures";
import { inspect, overflowingControls } from "./rig/inspect";

const SIZES = { phone: PHONE, ...(process.env.DAYMARK_SCREENSHOTS && { desktop: {} }) };

for (const [size, options] of Object.entries(SIZES)) {
  test.describe(`on a ${size}`, () => {
    test.use({ ...options, hubSettings: { passkey_sign_up: true } });

    test("every screen of a hub is accessible and fits", async ({ visit, hub, mail, newHost }) => {
      test.setTimeout(300_000);
      const tab = await visit();
      const guest = await visit(options);
      const desk = await newHost();
      const look = async (name: string, text: string | RegExp, at = tab) => {
        await expect(at.page.getByText(text).filter({ visible: true }).first()).toBeVisible();
        await inspect(at, `${size}-hub-${name}`);
        expect.soft(await overflowingControls(at), name).toEqual([]);
      };
      await tab.go();
      await look("sign-in", "Sign in with GitHub");
      await tab.typeMailedCode(mail);
      await look("code", "Check your e-mail");
      await tab.go(hub.setUp);
      await look("passkey", "Add a passkey");
      await tab.takePasskey(hub.setUp);

      const { said, done } = await desk.begin("enroll", hub.url, "--name", "harbour-office");
      await tab.page.goto(said.url);
      await look("enroll", said.fingerprint.split(" ").join(""));
      await tab.button("Approve").click();
      await done;
      await look("machines", "Online");
      await tab.link("Account").click();
      await look("account", "This browser");
      await tab.button("Add one on another device").click();
      await look("link", /#passkey=/);

      await guest.takePasskey(new URL(await tab.dialog.locator("code").innerText()).hash);
      await guest.link("Open").click();
      await look("no-access", "Connected, no access yet", guest);
      await guest.button("Request access").click();
      await expect(guest.words).toHaveCount(12);
      await look("waiting", "Waiting for approval", guest);

      await tab.pair(desk);
      await look("list", "No conversations yet");
      await tab.link("Settings").click();
      await look("host", "1 asks for access");
      await tab.go("#/devices");
      await look("requests", "The words match");
      await tab.go("#/inbox");
      await look("inbox", "The words match");
    });
  });
}
